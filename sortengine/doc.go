// Package sortengine sorts one block of keyed records, checks the sorted
// output, and merges sorted streams. It does no I/O.
//
// # Formats
//
// Keys compare as unsigned bytes, and a prefix comes first. Both lengths of a
// record are minimally encoded and below 2^31.
//
//	record  | key bytes uvarint | value bytes uvarint | key | value |
//	batch   | record | record | ...
//	chunk   | batch index u16 | record | batch index u16 | record | ...
//
// The batch index is little-endian and counts the batches in the order added.
// A batch's digest is the sum, modulo 2^32, of the CRC-32C of each record's
// whole encoding. It does not depend on order, so it survives the sort.
//
// # Sorting
//
// A [Sorter] works in scratch memory that its caller supplies:
//
//	| entries: 8 bytes a record | spare: 8 bytes a record | block | slack |
//
//	entry   | 32 key bits | 32-bit offset of the record in the block |
//
// Records never move within the block. The files follow a record's way:
// index.go makes its entry from the four key bytes after the prefix that all
// keys share; radix.go sorts the entries; ties.go keys tied entries again,
// further in; gather.go copies the records out as chunks; and verifier.go
// checks those chunks without the entries' help.
//
// # Concurrency
//
// A [Sorter], [Verifier] or [Merger] belongs to one goroutine at a time.
// Distinct values share nothing, and the functions are safe to call at once.
package sortengine
