package store

import (
	"cmp"
	"slices"
	"sync"

	"github.com/shuttle-rss/shuttle/protocol"
)

// indexer groups the batches of a sealed segment into runs. It does one segment at a time, so that
// its scratch space, about 36 MiB of heap, exists once.
type indexer struct {
	mutex sync.Mutex
	// placed has the batches, first in the order of the frames and then in that of the runs.
	placed, spare []placedBatch
	runs          [][]placedBatch
	batches       []protocol.Batch
	payloads      []extent
	encoded       []byte
}

// smallSegmentBatches are indexed apart, so that a small shuffle does not wait for a large one.
const smallSegmentBatches = 256

func (s *Store) indexerFor(m *memory) *indexer {
	if m.stored.batches <= smallSegmentBatches {
		return new(indexer)
	}
	return &s.indexer
}

type placedBatch struct {
	protocol.Batch
	address uint32
	// state is what a run of this batch starts as.
	state uint32
}

// index writes the index after the frames, and returns where it ends.
func (x *indexer) index(m *memory) int {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.readFrames(m)
	x.groupByPartition()
	x.cutRuns(m.store.sorting.limits)
	m.placeDirectory(m.end, len(x.runs))
	address := m.runs.End()
	for number := range x.runs {
		address = x.writeRun(m, number, address)
	}
	return address
}

func (x *indexer) readFrames(m *memory) {
	x.placed = slices.Grow(x.placed[:0], m.stored.batches)
	for _, frame := range m.frames {
		x.encoded = slices.Grow(x.encoded[:0], int(frame.metaBytes))[:frame.metaBytes]
		m.buffer.CopyOut(x.encoded, int(frame.address))
		push := protocol.Push(x.encoded)
		address := frame.address + frame.metaBytes
		for index := range push.Len() {
			batch := push.Batch(index)
			placed := placedBatch{Batch: batch, address: address, state: runFinal}
			if m.store.sorting.limits.sortable(&batch) {
				placed.state = runSortable
			}
			x.placed = append(x.placed, placed)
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

// cutRuns orders each partition's batches by map, so that a range of maps is a range of bytes. Those
// that can be sorted get runs of their own.
func (x *indexer) cutRuns(limits sortLimits) {
	x.runs = x.runs[:0]
	for rest := x.placed; len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].Partition == rest[0].Partition {
			count++
		}
		partition := rest[:count]
		slices.SortFunc(partition, func(a, b placedBatch) int {
			return cmp.Or(cmp.Compare(a.state, b.state),
				cmp.Compare(a.Map, b.Map), cmp.Compare(a.Attempt, b.Attempt), cmp.Compare(a.Sequence, b.Sequence))
		})
		for len(partition) > 0 {
			run := firstRun(partition, limits)
			x.runs = append(x.runs, run)
			partition = partition[len(run):]
		}
		rest = rest[count:]
	}
}

func firstRun(batches []placedBatch, limits sortLimits) []placedBatch {
	batches = batches[:min(len(batches), protocol.MaxRunBatches)]
	var size runSize
	for index := range batches {
		batch := &batches[index]
		size.add(&batch.Batch)
		if batch.state != batches[0].state || (batch.state == runSortable && !limits.allow(size)) {
			return batches[:index]
		}
	}
	return batches
}

// writeRun returns the address after what it has written.
func (x *indexer) writeRun(m *memory, number, address int) int {
	placed := x.runs[number]
	x.batches = x.batches[:0]
	x.payloads = x.payloads[:0]
	var bytes uint32
	for _, batch := range placed {
		bytes += batch.StoredBytes
		x.payloads = append(x.payloads, extent{address: batch.address, endInRun: bytes})
		x.batches = append(x.batches, batch.Batch)
	}
	id := protocol.RunID{Segment: m.segmentID, Number: uint32(number)}
	x.encoded = protocol.AppendTable(x.encoded[:0], m.seed, id, x.batches, nil)
	end := m.placeRun(number, address, x.encoded, x.payloads)
	m.states[number].Store(placed[0].state)
	return end
}
