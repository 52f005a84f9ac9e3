// Package bufferpool is the worker's memory: one mapping outside the Go heap, whose size is a hard
// budget.
//
//	| reserves, each with one user | block | block | block | ...
//
// A reserve is contiguous scratch space that is set aside at start, so that spilling and reading
// never wait for pushes. The rest is cut into equal blocks, which cannot fragment. A [Buffer]
// strings blocks together, and a [Cache] keeps pages of files in the blocks that no buffer needs.
//
// [Pool] and [Cache] are safe for concurrent use. Building with the tag "invariants" poisons freed
// blocks.
package bufferpool
