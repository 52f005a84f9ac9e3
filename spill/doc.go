// Package spill writes and reads spill files, on any storage that implements [FileSystem].
//
// A file holds one segment of one shuffle. It is written once under a temporary name and then
// renamed, so a file with its final name is whole, and never changes:
//
//	| run | run | ... | directory entry | directory entry | ... | trailer |
//
// PROTOCOL.md has the fields. A [Writer] has one user; all else is safe for concurrent use.
package spill
