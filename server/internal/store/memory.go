package store

import (
	"sort"
	"sync"

	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

// maxSegmentBatches bounds the scratch space and the time that making an index takes.
const maxSegmentBatches = 1 << 18

// memory is the tier of a segment that is not spilled. Its buffer is:
//
//	| frame | frame | ... | directory of runs | extents | table | table | ... |
//
// Frames are pushes as they arrived. The rest is the index, which is made after the segment is
// sealed. Each push reserves the most that it can add to the index, so sealing needs no memory.
type memory struct {
	references
	store     *Store
	seed      protocol.Checksum
	segmentID uint64

	// These are guarded by Store.mutex until sealed is set, and then stay as they are.
	buffer bufferpool.Buffer
	sealed bool
	frames []frame
	// batches counts those in frames.
	batches int
	// arriving counts the pushes that have memory here, but are not yet complete.
	arriving                     int
	reservedEnd, reservedBatches int

	indexOnce sync.Once
	runs      bufferpool.Array[memoryRun]
	extents   bufferpool.Array[extent]
}

// frame places a stored push: its meta, and then its data.
type frame struct {
	address, metaBytes uint32
}

type memoryRun struct {
	spill.Run
	firstExtent, extentCount uint32
}

// extent places the table or one payload of a run. It starts in the run where the last one ends.
type extent struct {
	address, endInRun uint32
}

// indexBytes is the size of an index in which each batch is a run of its own.
func indexBytes(batches int) int {
	return bufferpool.ArrayBytes[memoryRun](batches) +
		bufferpool.ArrayBytes[extent](2*batches) +
		batches*protocol.TableBytes(1)
}

func (s *Store) newMemory(seed protocol.Checksum, segmentID uint64) *memory {
	return &memory{store: s, seed: seed, segmentID: segmentID, buffer: s.pool.NewBuffer()}
}

func (m *memory) fits(frameBytes, batches int) bool {
	batches += m.reservedBatches
	return batches <= maxSegmentBatches && m.reservedEnd+frameBytes+indexBytes(batches) <= m.store.segmentBytes
}

// reserve returns the address for a frame, unless the pool has no room.
func (m *memory) reserve(frameBytes, batches int) (int, bool) {
	if !m.buffer.Grow(m.reservedEnd + frameBytes + indexBytes(m.reservedBatches+batches)) {
		return 0, false
	}
	address := m.reservedEnd
	m.reservedEnd += frameBytes
	m.reservedBatches += batches
	m.arriving++
	return address, true
}

func (m *memory) prepare() int {
	m.indexOnce.Do(func() {
		end := m.store.indexer.index(m)
		m.store.mutex.Lock()
		defer m.store.mutex.Unlock()
		m.frames = nil
		m.buffer.Trim(end)
	})
	return m.runs.Len()
}

func (m *memory) run(_ *Reader, number int) (spill.Run, error) {
	return m.runs.At(number).Run, nil
}

func (m *memory) checkTable(*Reader, int) error {
	return nil
}

func (m *memory) gather(reader *Reader, wanted protocol.Range) error {
	m.walk(int(wanted.Run.Number), int(wanted.Offset), int(wanted.Bytes), reader.add)
	return nil
}

// walk passes bytes of a run to visit, piece by piece, until that returns false.
func (m *memory) walk(number, offset, bytes int, visit func([]byte) bool) {
	run := m.runs.At(number)
	first := int(run.firstExtent)
	index := sort.Search(int(run.extentCount), func(index int) bool {
		return int(m.extents.At(first+index).endInRun) > offset
	})
	start := 0
	if index > 0 {
		start = int(m.extents.At(first + index - 1).endInRun)
	}
	for end := offset + bytes; offset < end; index++ {
		extent := m.extents.At(first + index)
		for stop := min(end, int(extent.endInRun)); offset < stop; {
			piece := m.buffer.Piece(int(extent.address)+offset-start, stop-offset)
			if !visit(piece) {
				return
			}
			offset += len(piece)
		}
		start = int(extent.endInRun)
	}
}

func (m *memory) release() {
	if m.drop() {
		m.buffer.Release()
		m.store.announceRoom()
	}
}
