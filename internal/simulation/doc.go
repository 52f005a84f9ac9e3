// Package simulation runs real clients against real workers, on a simulated clock, network and disks.
//
//	job.go      an engine: it runs attempts and readers, picks winners, and runs lost maps again
//	records.go  what each attempt writes, and the check of what a reader returns
//	machine.go  a worker's life: start, crash, drain
//	process.go  a client's way to the network (socket.go) and to storage (disk.go)
//	faults.go   what goes wrong
//	truth.go    which copies exist, from what witness.go sees, whatever workers and clients think
//
// A run fails if a read returns anything but the winners' records, if it reports loss while every batch
// has a copy within reach, if anything fails with no fault to explain it, if the jobs do not end, or if
// memory, a file, a connection or a goroutine is left afterwards.
//
// A seed fixes the cluster, the records and the random choices of every fault. Each transfer and disk
// operation takes its own simulated time, which fixes their order. It does not fix the order of goroutines
// that are ready at the same instant, such as a sort and a spill, nor that of Go's maps and selects. So a
// seed often takes the same course again, but not always: repeat one that has failed with -count.
//
// The test that supplies the workers is in server/internal/transport.
package simulation
