package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/sortengine"
)

func sortingOn(config *Config) {
	config.MemoryBytes = 64 << 20
	config.SortRunBytes = 1 << 20
}

// keyedPush has about 100 KiB of records, compressed.
func (h *harness) keyedPush(partition uint32, adjust func(*protocol.Batch, []byte)) testPush {
	var raw []byte
	for index := range 2000 {
		raw = sortengine.AppendRecord(raw, noise()[int(h.attempts)+index:][:4], fmt.Appendf(nil, "%45d", index))
	}
	tally, err := sortengine.TallyBatch(raw)
	require.NoError(h.t, err)
	batch := protocol.Batch{
		Partition: partition, Flags: protocol.FlagKeyed,
		Records: uint32(tally.Records), Digest: tally.Digest, RawBytes: uint32(len(raw)),
	}
	if adjust != nil {
		adjust(&batch, raw)
	}
	return h.newPush(batch, new(protocol.Codec).Compress(make([]byte, len(raw)), raw))
}

// verify requires that a sorted run is in order and has its batches' records. It returns their size.
func (h *harness) verify(table protocol.Table) (storedBytes, rawBytes int) {
	var verifier sortengine.Verifier
	verifier.Reset(table.Len())
	for index := range table.Chunks() {
		chunk := table.Chunk(index)
		offset := uint64(len(table) + storedBytes)
		data, err := h.fetch(protocol.Range{Run: table.Run(), Offset: offset, Bytes: chunk.StoredBytes})
		require.NoError(h.t, err)
		require.Equal(h.t, chunk.Checksum, protocol.ChecksumOf(data))
		if payload := data; chunk.StoredBytes < chunk.RawBytes {
			data = make([]byte, chunk.RawBytes)
			require.NoError(h.t, protocol.Decompress(data, payload))
		}
		require.NoError(h.t, verifier.Check(data))
		storedBytes += int(chunk.StoredBytes)
		rawBytes += int(chunk.RawBytes)
	}
	for index, tally := range verifier.Tallies() {
		require.Equal(h.t, sortengine.Tally{Records: 2000, Digest: table.Batch(index).Digest}, tally)
	}
	return storedBytes, rawBytes
}

func TestAListingSortsItsRunsWithinTheRunLimitAndUncompressed(t *testing.T) {
	h := newHarness(t, 1, sortingOn)
	for range 25 {
		h.push(h.keyedPush(7, nil))
	}
	tables := h.list(everything)
	require.Len(t, tables, 3)
	for _, table := range tables {
		storedBytes, rawBytes := h.verify(table)
		require.Equal(t, rawBytes, storedBytes)
	}
	require.EqualValues(t, 25*2000*51, h.Stats().SortedBytes)
	workertest.Await(t, "the raw batches are freed", func() bool { return h.Stats().Memory.Buffered < 25*2000*56 })
}

func TestAWorkerOnANetworkCompressesSortedRunsWithMemoryToSpare(t *testing.T) {
	h := newHarness(t, 1, func(config *Config) {
		sortingOn(config)
		config.ServesNetwork = true
	})
	h.push(h.keyedPush(7, nil))
	tables := h.list(everything)
	require.Len(t, tables, 1)
	storedBytes, rawBytes := h.verify(tables[0])
	require.Less(t, storedBytes, rawBytes/2)
}

func TestFullAndIdleSegmentsAreSortedWithNoListing(t *testing.T) {
	h := newHarness(t, 1, sortingOn)
	for index := range 100 {
		h.push(h.keyedPush(uint32(index%4), nil))
	}
	workertest.Await(t, "the full segment is sorted", func() bool { return h.Stats().SortedBytes > 7<<20 })
	require.Less(t, h.Stats().SortedBytes, uint64(9<<20))
	h.Tick()
	h.Tick()
	workertest.Await(t, "the idle segment is sorted", func() bool { return h.Stats().SortedBytes == 100*2000*51 })
}

func TestRunsThatSpillAreSortedAndCompressed(t *testing.T) {
	h := newHarness(t, 1, sortingOn)
	for index := 0; h.Stats().SpilledBytes < 50<<20; index++ {
		h.push(h.keyedPush(uint32(index%4), nil))
	}
	h.restart()
	compressed := 0
	for _, table := range h.list(everything) {
		if table.Chunks() > 0 {
			if storedBytes, rawBytes := h.verify(table); storedBytes < rawBytes/2 {
				compressed++
			}
		}
	}
	require.Positive(t, compressed)
	require.Zero(t, h.Stats().SortedBytes, "nothing is read back to be sorted")
}

func TestPushesAndSpillsGoOnWhileEverySorterIsBusy(t *testing.T) {
	h := newHarness(t, 1, sortingOn)
	sorter := <-h.sorting.sorters
	require.Empty(t, h.sorting.sorters)
	defer func() { h.sorting.sorters <- sorter }()
	for index := 0; h.Stats().SpilledBytes < 60<<20; index++ {
		h.push(h.keyedPush(uint32(index%4), nil))
	}
	require.Zero(t, h.Stats().SortedBytes)
	require.Positive(t, h.Stats().UnsortedBytes)
}

func TestAMalformedKeyedBatchLeavesOnlyItsOwnRunRaw(t *testing.T) {
	for name, spoil := range map[string]func(*protocol.Batch, []byte){
		"record count": func(batch *protocol.Batch, _ []byte) { batch.Records-- },
		"huge count":   func(batch *protocol.Batch, _ []byte) { batch.Records = 1<<32 - 1 },
		"digest":       func(batch *protocol.Batch, _ []byte) { batch.Digest++ },
		"LZ4 length":   func(batch *protocol.Batch, _ []byte) { batch.RawBytes++ },
		"key length":   func(_ *protocol.Batch, raw []byte) { copy(raw, "\xff\xff\xff\xff\x07") },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, 1, sortingOn)
			spoiled := h.keyedPush(0, spoil)
			h.push(spoiled)
			h.push(h.keyedPush(1, nil))
			tables := h.list(everything)
			require.Zero(t, tables[0].Chunks())
			h.verify(tables[1])
			workertest.Await(t, "the successor takes over", func() bool {
				h.mutex.Lock()
				defer h.mutex.Unlock()
				return h.applications[testScope.Application].shuffles[testScope.Shuffle].segments[0].inMemory().successor == nil
			})
			require.Equal(t, spoiled.payload, h.held(tables[:1])[[2]uint64{0, 1}])
		})
	}
}
