package store

import (
	"errors"
	"math"

	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	// sortCeilingPercent of the memory in use stops sorting, which leaves the rest to pushes.
	sortCeilingPercent = 88
	// From compressFromPercent in use, sorted runs are likely to be spilled, and are compressed.
	// Below it only a network makes up for that, since it costs many times what sorting does.
	compressFromPercent = 50
)

var errNoRoomToSort = errors.New("no memory for a sorted run")

// sortRun reports whether the successor now has the run, sorted. The sorter may be nil.
func (m *memory) sortRun(sorter *sorter, number int) bool {
	s := m.store
	table := make(protocol.Table, m.runs.At(number).tableBytes)
	m.read(number, 0, table)
	var size runSize
	for index := range table.Len() {
		batch := table.Batch(index)
		size.add(&batch)
	}
	err := errNoRoomToSort
	if percent := s.usedPercent(size.sortedBytes()); sorter != nil && size.records > 0 && percent <= sortCeilingPercent {
		// What its writer could not shrink, or did not try to, stays as it is.
		shrinks := size.storedBytes < size.rawBytes/4*3
		compress := shrinks && (s.config.ServesNetwork || percent >= compressFromPercent)
		err = sorter.sort(sortJob{source: m, number: number, table: table, size: size, compress: compress})
	}
	if err == nil {
		s.sortedBytes.Add(uint64(size.rawBytes))
		return true
	}
	s.unsortedBytes.Add(uint64(size.rawBytes))
	if !errors.Is(err, errNoRoomToSort) {
		s.failedSorts.Add(1)
		s.sampledLog.Warn().Stringer("run", table.Run()).Err(err).Msg("run left raw: its reader will get the error")
	}
	return false
}

// reserveInSuccessor returns the address of new room there. It makes the successor if need be.
func (m *memory) reserveInSuccessor(bytes int) (*memory, int, error) {
	m.store.mutex.Lock()
	defer m.store.mutex.Unlock()
	// A chunk's index adds two bytes to a record of at least two, and raw runs are only copied.
	limit := min(2*m.stored.keyedBytes+2*m.buffer.Capacity()+bufferpool.BlockBytes, math.MaxUint32)
	if m.successor == nil {
		successor := m.store.newMemory(m.seed, m.segmentID)
		successor.buffer.Expect(limit + indexBytes(0))
		if _, ok := successor.reserveLocked(bufferpool.ArrayBytes[memoryRun](m.runs.Len()), load{}); !ok {
			return nil, 0, errNoRoomToSort
		}
		successor.sealed = true
		successor.stored = m.stored
		successor.indexOnce.Do(func() { successor.placeDirectory(0, m.runs.Len()) })
		m.successor = successor
	}
	if m.successor.end+bytes <= limit {
		if address, ok := m.successor.reserveLocked(bytes, load{}); ok {
			return m.successor, address, nil
		}
	}
	return nil, 0, errNoRoomToSort
}

// moveAsItIs makes sure that the successor has a settled run. It fails if memory is short, and if
// nothing was sorted, since the old memory then serves as well as a new one would.
func (m *memory) moveAsItIs(number int) bool {
	run := m.runs.At(number)
	if m.states[number].Load() == runMoved {
		return true
	}
	m.store.mutex.Lock()
	worthwhile := m.successor != nil
	m.store.mutex.Unlock()
	tableBytes, payloadBytes := int(run.tableBytes), int(run.bytes-run.tableBytes)
	if !worthwhile || m.store.usedPercent(int(run.bytes)) > sortCeilingPercent {
		return false
	}
	successor, address, err := m.reserveInSuccessor(payloadBytes + placedRunBytes(tableBytes, 1))
	if err != nil {
		return false
	}
	payloads := []extent{{address: uint32(address), endInRun: uint32(payloadBytes)}}
	m.walk(number, tableBytes, payloadBytes, func(piece []byte) bool {
		successor.buffer.CopyIn(address, piece)
		address += len(piece)
		return true
	})
	table := make(protocol.Table, tableBytes)
	m.read(number, 0, table)
	successor.placeRun(number, address, table, payloads)
	m.states[number].Store(runMoved)
	return true
}
