// Package store holds the worker's shuffles. It has no socket, and its clock is the caller's.
//
// An application has shuffles, and a shuffle has segments. A segment goes through three states:
//
//	open    pushes land in its memory as they arrive, all partitions mixed     push.go
//	sealed  it has an index, which groups its batches into runs                index.go, memory.go
//	        and keyed runs are sorted, as far as time and memory allow         sorting.go, sorter.go
//	spilled its runs are in a file, and its memory is free                     pressure.go, spiller.go, file.go
//
// The first listing, sort or spill seals a segment, and later pushes open another. Once listed, a run
// has the same bytes and number in memory and in the file, so a read may go on across a spill.
//
// Local files that no segment has, after a restart or a failure, are found by scan.go.
// Files on shared storage belong to all workers: shared.go removes them, and adopt.go finds them.
//
// Live streams only pass through memory: live.go, appender.go and follower.go.
//
// A [Store] is safe for concurrent use. A [Push] never waits, so an event loop may call it; all else
// may wait for an index or a disk. Store.mutex guards the tables of applications, shuffles and
// segments, and is never held over I/O or a loop over batches. The lock of the live streams comes after
// it, and the pool's last.
package store
