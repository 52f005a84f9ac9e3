//go:build !linux

package bufferpool

func adviseHugePages([]byte) {}
