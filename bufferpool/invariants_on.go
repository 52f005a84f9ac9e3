//go:build invariants

package bufferpool

const invariants = true
