package store

import (
	"sort"
	"sync"
	"sync/atomic"

	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

// maxSegmentBatches bounds the scratch space and the time that making an index takes.
const maxSegmentBatches = 1 << 18

// memory is the tier of a segment that is not spilled. Its buffer is:
//
//	| frame | frame | ... | directory of runs | table, extents | table, extents | ... |
//
// Frames are pushes as they arrived. The rest is the index, which is made after the segment is
// sealed. Each push reserves the most that it can add to the index, so sealing needs no memory.
//
// Sorting moves the runs one by one to a successor, which has no frames. When all have moved, the
// successor takes over as the segment's tier.
type memory struct {
	references
	store     *Store
	seed      protocol.Checksum
	segmentID uint64

	// These are guarded by Store.mutex. Once sealed is set, the bytes can be used without it.
	buffer bufferpool.Buffer
	end    int
	sealed bool
	// stored is the load of the frames, and reserved that of all pushes that were given room.
	frames           []frame
	stored, reserved load
	// arriving counts the pushes that have room here, but are not yet complete.
	arriving  int
	successor *memory

	indexOnce sync.Once
	runs      bufferpool.Array[memoryRun]
	states    []atomic.Uint32
}

// load is what some pushes add to a segment.
type load struct {
	batches int
	// keyedBytes is the raw size of the keyed batches, and so about what they take once sorted.
	keyedBytes int
}

func (l load) plus(other load) load {
	return load{batches: l.batches + other.batches, keyedBytes: l.keyedBytes + other.keyedBytes}
}

// frame places a stored push: its meta, and then its data.
type frame struct {
	address, metaBytes uint32
}

// memoryRun is an entry of the directory.
type memoryRun struct {
	partition, firstMap, lastMap uint32
	tableBytes, bytes            uint32
	extentsAddress, extentCount  uint32
	_                            uint32
}

// extent places the table or one payload of a run. It starts in the run where the last one ends.
type extent struct {
	address, endInRun uint32
}

// indexBytes is the size of an index in which each batch is a run of its own.
func indexBytes(batches int) int {
	return bufferpool.ArrayBytes[memoryRun](batches) + batches*placedRunBytes(protocol.TableBytes(1, 0), 1)
}

// placedRunBytes is the room that placeRun needs.
func placedRunBytes(tableBytes, payloads int) int {
	return tableBytes + bufferpool.ArrayBytes[extent](1+payloads)
}

func (s *Store) newMemory(seed protocol.Checksum, segmentID uint64) *memory {
	return &memory{store: s, seed: seed, segmentID: segmentID, buffer: s.pool.NewBuffer()}
}

func (m *memory) fits(frameBytes int, added load) bool {
	total := m.reserved.plus(added)
	return total.batches <= maxSegmentBatches && total.keyedBytes <= m.store.segmentBytes &&
		m.end+frameBytes+indexBytes(total.batches) <= m.store.segmentBytes
}

// reserveLocked returns the address of new room, unless the pool has none.
func (m *memory) reserveLocked(bytes int, added load) (int, bool) {
	total := m.reserved.plus(added)
	if !m.buffer.Grow(m.end + bytes + indexBytes(total.batches)) {
		return 0, false
	}
	m.reserved = total
	m.end += bytes
	return m.end - bytes, true
}

// heldBytesLocked is what releasing the memory frees.
func (m *memory) heldBytesLocked() int {
	if m.successor != nil {
		return m.buffer.Capacity() + m.successor.buffer.Capacity()
	}
	return m.buffer.Capacity()
}

func (m *memory) prepare() int {
	m.indexOnce.Do(func() {
		end := m.store.indexerFor(m).index(m)
		m.store.mutex.Lock()
		defer m.store.mutex.Unlock()
		m.frames = nil
		m.buffer.Trim(end)
	})
	return m.runs.Len()
}

// placeDirectory makes an empty directory, with all runs in state runFinal.
func (m *memory) placeDirectory(address, runs int) {
	m.runs = bufferpool.NewArray[memoryRun](&m.buffer, address, runs)
	m.states = make([]atomic.Uint32, runs)
}

// placeRun writes a run's table and extents at an address, and its directory entry. The payloads'
// ends count from the end of the table.
func (m *memory) placeRun(number, address int, table protocol.Table, payloads []extent) (end int) {
	m.buffer.CopyIn(address, table)
	tableBytes := uint32(len(table))
	extents := bufferpool.NewArray[extent](&m.buffer, address+len(table), 1+len(payloads))
	*extents.At(0) = extent{address: uint32(address), endInRun: tableBytes}
	for index, payload := range payloads {
		*extents.At(1 + index) = extent{address: payload.address, endInRun: tableBytes + payload.endInRun}
	}
	first, last := table.Batch(0), table.Batch(table.Len()-1)
	*m.runs.At(number) = memoryRun{
		partition:      first.Partition,
		firstMap:       first.Map,
		lastMap:        last.Map,
		tableBytes:     tableBytes,
		bytes:          extents.At(len(payloads)).endInRun,
		extentsAddress: uint32(address + len(table)),
		extentCount:    uint32(extents.Len()),
	}
	return extents.End()
}

// holder is the memory that has a run's bytes.
func (m *memory) holder(number int) *memory {
	if m.states[number].Load() == runMoved {
		return m.successor
	}
	return m
}

func (m *memory) firstRunOf(_ *Reader, partition uint32) (int, error) {
	return sort.Search(m.runs.Len(), func(number int) bool { return m.runs.At(number).partition >= partition }), nil
}

func (m *memory) run(_ *Reader, number int) (spill.Entry, error) {
	return spill.Entry{Run: m.summary(number)}, nil
}

func (m *memory) summary(number int) spill.Run {
	run := m.holder(number).runs.At(number)
	return spill.Run{
		Partition:  run.partition,
		FirstMap:   run.firstMap,
		LastMap:    run.lastMap,
		TableBytes: run.tableBytes,
		Bytes:      uint64(run.bytes),
	}
}

func (m *memory) locate(*Reader, spill.Entry) (protocol.Location, error) {
	return protocol.Location{}, nil
}

func (m *memory) gather(reader *Reader, _ spill.Entry, wanted protocol.Range) error {
	m.walk(int(wanted.Run.Number), int(wanted.Offset), int(wanted.Bytes), reader.add)
	return nil
}

// walk passes bytes of a run to visit, piece by piece, until that returns false.
func (m *memory) walk(number, offset, bytes int, visit func([]byte) bool) {
	holder := m.holder(number)
	run := holder.runs.At(number)
	extents := bufferpool.NewArray[extent](&holder.buffer, int(run.extentsAddress), int(run.extentCount))
	index := sort.Search(extents.Len(), func(index int) bool { return int(extents.At(index).endInRun) > offset })
	start := 0
	if index > 0 {
		start = int(extents.At(index - 1).endInRun)
	}
	for end := offset + bytes; offset < end; index++ {
		extent := extents.At(index)
		for stop := min(end, int(extent.endInRun)); offset < stop; {
			piece := holder.buffer.Piece(int(extent.address)+offset-start, stop-offset)
			if !visit(piece) {
				return
			}
			offset += len(piece)
		}
		start = int(extent.endInRun)
	}
}

// read fills destination from a run.
func (m *memory) read(number, offset int, destination []byte) {
	m.walk(number, offset, len(destination), func(piece []byte) bool {
		destination = destination[copy(destination, piece):]
		return true
	})
}

func (m *memory) release() {
	if !m.drop() {
		return
	}
	m.buffer.Release()
	if m.successor != nil {
		m.successor.release()
	}
	m.store.announceRoom()
}
