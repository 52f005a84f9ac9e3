//go:build !linux

package tcp

func setCongestion(int, string) {}

func congestion(int) string {
	return ""
}
