package store

import (
	"cmp"
	"slices"
	"sync"

	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

// indexer groups the batches of a sealed segment into runs. It does one segment at a time, so that
// its scratch space, at most 32 MiB of heap, exists once.
type indexer struct {
	mutex sync.Mutex
	// placed has the batches, first in the order of the frames and then in that of the runs.
	placed, spare []placedBatch
	runs          [][]placedBatch
	batches       []protocol.Batch
	encoded       []byte
}

type placedBatch struct {
	protocol.Batch
	address uint32
}

// index writes the index after the frames, and returns where it ends.
func (x *indexer) index(m *memory) int {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.readFrames(m)
	x.groupByPartition()
	x.cutRuns()
	m.runs = bufferpool.NewArray[memoryRun](&m.buffer, m.reservedEnd, len(x.runs))
	m.extents = bufferpool.NewArray[extent](&m.buffer, m.runs.End(), len(x.runs)+len(x.placed))
	tableAddress := m.extents.End()
	firstExtent := 0
	for number, batches := range x.runs {
		x.writeRun(m, number, firstExtent, tableAddress)
		tableAddress += protocol.TableBytes(len(batches))
		firstExtent += 1 + len(batches)
	}
	return tableAddress
}

func (x *indexer) readFrames(m *memory) {
	x.placed = slices.Grow(x.placed[:0], m.batches)
	for _, frame := range m.frames {
		x.encoded = slices.Grow(x.encoded[:0], int(frame.metaBytes))[:frame.metaBytes]
		m.buffer.CopyOut(x.encoded, int(frame.address))
		push := protocol.Push(x.encoded)
		address := frame.address + frame.metaBytes
		for index := range push.Len() {
			batch := push.Batch(index)
			x.placed = append(x.placed, placedBatch{Batch: batch, address: address})
			address += batch.StoredBytes
		}
	}
}

// groupByPartition is a radix sort, which keeps the order of arrival. Most shuffles need one pass.
func (x *indexer) groupByPartition() {
	const digitBits, digitMask = 12, 1<<12 - 1
	var highest uint32
	for index := range x.placed {
		highest = max(highest, x.placed[index].Partition)
	}
	x.spare = slices.Grow(x.spare[:0], len(x.placed))[:len(x.placed)]
	for shift := 0; highest>>shift != 0; shift += digitBits {
		var next [digitMask + 1]uint32
		for index := range x.placed {
			next[x.placed[index].Partition>>shift&digitMask]++
		}
		var total uint32
		for digit, count := range next {
			next[digit] = total
			total += count
		}
		for index := range x.placed {
			position := &next[x.placed[index].Partition>>shift&digitMask]
			x.spare[*position] = x.placed[index]
			*position++
		}
		x.placed, x.spare = x.spare, x.placed
	}
}

// cutRuns orders each partition's batches by map, so that a range of maps is a range of bytes.
func (x *indexer) cutRuns() {
	x.runs = x.runs[:0]
	for rest := x.placed; len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].Partition == rest[0].Partition {
			count++
		}
		slices.SortFunc(rest[:count], func(a, b placedBatch) int {
			return cmp.Or(cmp.Compare(a.Map, b.Map), cmp.Compare(a.Attempt, b.Attempt), cmp.Compare(a.Sequence, b.Sequence))
		})
		x.runs = slices.AppendSeq(x.runs, slices.Chunk(rest[:count], protocol.MaxRunBatches))
		rest = rest[count:]
	}
}

func (x *indexer) writeRun(m *memory, number, firstExtent, tableAddress int) {
	placed := x.runs[number]
	tableBytes := uint32(protocol.TableBytes(len(placed)))
	runBytes := tableBytes
	*m.extents.At(firstExtent) = extent{address: uint32(tableAddress), endInRun: runBytes}
	x.batches = x.batches[:0]
	for index, batch := range placed {
		runBytes += batch.StoredBytes
		*m.extents.At(firstExtent + 1 + index) = extent{address: batch.address, endInRun: runBytes}
		x.batches = append(x.batches, batch.Batch)
	}
	id := protocol.RunID{Segment: m.segmentID, Number: uint32(number)}
	x.encoded = protocol.AppendTable(x.encoded[:0], m.seed, id, x.batches)
	m.buffer.CopyIn(tableAddress, x.encoded)
	*m.runs.At(number) = memoryRun{
		Run: spill.Run{
			Partition:  placed[0].Partition,
			FirstMap:   placed[0].Map,
			LastMap:    placed[len(placed)-1].Map,
			TableBytes: tableBytes,
			Bytes:      uint64(runBytes),
		},
		firstExtent: uint32(firstExtent),
		extentCount: uint32(1 + len(placed)),
	}
}
