// Package protocol encodes and decodes what workers and clients exchange: frames, batches, run
// tables and statuses. PROTOCOL.md is the specification, and this package holds its limits.
//
// It is bytes in, bytes out: there is no I/O and no shared state. Append functions add an encoding
// to a buffer. Parse functions check their input, never panic on it, and return views that share
// its memory.
//
// A frame is:
//
//	| kind | status | reserved | request id | meta bytes | data bytes | checksums | meta | data |
package protocol
