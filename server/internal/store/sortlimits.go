package store

import (
	"runtime"

	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/sortengine"
)

// The range of Config.SortRunBytes.
const (
	MinSortRunBytes = 64 << 10
	MaxSortRunBytes = maxSegmentBytes

	// sortScratchShare of the budget, at most, is scratch space for sorting.
	sortScratchShare = 10
	// twoSortersFromBytes is the budget from which a listing's sort and another can run side by side.
	twoSortersFromBytes = 256 << 20
	// sorterBufferBytes holds any payload or chunk. A sorter has two such buffers.
	sorterBufferBytes = protocol.MaxChunkBytes + bufferpool.BlockBytes - 2
)

// sortLimits is how the sort reserve is shared out. The zero value sorts nothing.
type sortLimits struct {
	sorters int
	// scratchBytes is for each sorter.
	scratchBytes, runBytes int
}

func newSortLimits(memoryBytes, runBytes int) sortLimits {
	if runBytes == 0 {
		return sortLimits{}
	}
	// This much scratch space sorts a full run of 32-byte records.
	wantedBytes := sortengine.ScratchBytes(runBytes, runBytes/32)
	totalBytes := memoryBytes / sortScratchShare
	sorters := max(min(totalBytes/(wantedBytes+2*sorterBufferBytes), runtime.GOMAXPROCS(0), runtime.NumCPU()), 1)
	if memoryBytes >= twoSortersFromBytes {
		sorters = max(sorters, 2)
	}
	scratchBytes := bufferpool.BlocksFor(min(wantedBytes, totalBytes/sorters)) * bufferpool.BlockBytes
	return sortLimits{sorters: sorters, scratchBytes: scratchBytes, runBytes: runBytes}
}

func (l sortLimits) reserveBytes() int {
	return l.sorters * (l.scratchBytes + 2*sorterBufferBytes)
}

func (l sortLimits) allow(size runSize) bool {
	return size.rawBytes <= l.runBytes && sortengine.ScratchBytes(size.rawBytes, size.records) <= l.scratchBytes
}

func (l sortLimits) sortable(batch *protocol.Batch) bool {
	var size runSize
	size.add(batch)
	return batch.Flags&protocol.FlagKeyed != 0 && l.allow(size)
}

// runSize adds up batches.
type runSize struct {
	storedBytes, rawBytes, records int
}

func (s *runSize) add(batch *protocol.Batch) {
	s.storedBytes += int(batch.StoredBytes)
	s.rawBytes += int(batch.RawBytes)
	s.records += int(batch.Records)
}

// sortedBytes is the size of the chunks before compression: each record gains its batch's index.
func (s runSize) sortedBytes() int {
	return s.rawBytes + 2*s.records
}
