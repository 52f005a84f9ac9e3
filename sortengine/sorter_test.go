package sortengine

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func addBatch(sorter *Sorter, batch testBatch) error {
	room, err := sorter.Reserve(len(batch.data))
	if err != nil {
		return err
	}
	copy(room, batch.data)
	return sorter.Add(batch.records)
}

func fill(sorter *Sorter, scratch []byte, batches []testBatch) error {
	rawBytes, records := totals(batches)
	if err := sorter.Reset(scratch, rawBytes, records); err != nil {
		return err
	}
	for _, batch := range batches {
		if err := addBatch(sorter, batch); err != nil {
			return err
		}
	}
	return nil
}

// dirtyScratch is exactly as large as promised, aligned, and not zeroed.
func dirtyScratch(rawBytes, records int) []byte {
	size := ScratchBytes(rawBytes, records)
	return bytes.Repeat([]byte{0xa5}, size+16)[:size:size]
}

func drain(sorter *Sorter, targetBytes int) []Chunk {
	var chunks []Chunk
	var buffer []byte
	for {
		chunk, ok := sorter.NextChunk(buffer, targetBytes)
		if !ok {
			return chunks
		}
		buffer = chunk.Data
		chunk.Data = bytes.Clone(chunk.Data)
		chunks = append(chunks, chunk)
	}
}

func sortBatches(t testing.TB, sorter *Sorter, batches []testBatch, targetBytes int) []Chunk {
	t.Helper()
	require.NoError(t, fill(sorter, dirtyScratch(totals(batches)), batches))
	sorter.Sort()
	return drain(sorter, targetBytes)
}

// modelRecord is a record as the plain sort sees it.
type modelRecord struct {
	key     []byte
	encoded []byte
	batch   int
}

func plainSort(t testing.TB, batches []testBatch) []modelRecord {
	t.Helper()
	var records []modelRecord
	for index, batch := range batches {
		for rest := batch.data; len(rest) > 0; {
			key, _, size, err := ParseRecord(rest)
			if err != nil {
				t.Fatal(err)
			}
			records = append(records, modelRecord{key, rest[:size], index})
			rest = rest[size:]
		}
	}
	slices.SortStableFunc(records, func(left, right modelRecord) int {
		return bytes.Compare(left.key, right.key)
	})
	return records
}

func plainChunks(records []modelRecord, targetBytes int) []Chunk {
	var chunks []Chunk
	for _, record := range records {
		if len(chunks) == 0 || len(chunks[len(chunks)-1].Data)+BatchIndexBytes+len(record.encoded) > targetBytes {
			chunks = append(chunks, Chunk{LowestBatch: record.batch})
		}
		chunk := &chunks[len(chunks)-1]
		chunk.Data = binary.LittleEndian.AppendUint16(chunk.Data, uint16(record.batch))
		chunk.Data = append(chunk.Data, record.encoded...)
		chunk.Records++
		chunk.LowestBatch = min(chunk.LowestBatch, record.batch)
		chunk.HighestBatch = max(chunk.HighestBatch, record.batch)
	}
	return chunks
}

func requireSorts(t *testing.T, sorter *Sorter, batches []testBatch, targetBytes int) {
	t.Helper()
	got := sortBatches(t, sorter, batches, targetBytes)
	want := plainChunks(plainSort(t, batches), targetBytes)
	for index := range min(len(got), len(want)) {
		if !bytes.Equal(want[index].Data, got[index].Data) {
			t.Fatalf("chunk %d differs from the plain sort's", index)
		}
		want[index].Data = got[index].Data
	}
	require.Equal(t, want, got)
	tallies, err := verify(got, len(batches))
	require.NoError(t, err)
	require.True(t, slices.Equal(writerTallies(t, batches), tallies))
}

// batchKeys gives every record a value of its own, so that instability shows.
func batchKeys(keys [][]byte, recordsPerBatch int) []testBatch {
	batches := []testBatch{{}}
	for index, key := range keys {
		last := batches[len(batches)-1]
		if last.records == recordsPerBatch || len(last.data)+len(key)+16 > MaxBatchBytes {
			batches = append(batches, testBatch{})
		}
		batch := &batches[len(batches)-1]
		batch.data = AppendRecord(batch.data, key, binary.AppendUvarint(nil, uint64(index)))
		batch.records++
	}
	return batches
}

func makeKeys(count int, key func(index int) []byte) [][]byte {
	keys := make([][]byte, count)
	for index := range keys {
		keys[index] = key(index)
	}
	return keys
}

// awkwardKeys grows keys from pieces of earlier ones over a small alphabet,
// which makes duplicates, prefixes and trailing zeros at every depth.
func awkwardKeys(random *rand.Rand, count int) [][]byte {
	alphabets := []string{"\x00", "\x00\x01", "\x00\xff", "\x00\x00\x00\x00a", "0123456789", "\x01\x7f\x80\xfe"}
	alphabet := alphabets[random.IntN(len(alphabets))]
	grow := func(key []byte, size int) []byte {
		for range size {
			key = append(key, alphabet[random.IntN(len(alphabet))])
		}
		return key
	}
	longest := 1 + random.IntN(1<<random.IntN(9))
	stem := grow(nil, random.IntN(1<<random.IntN(8)))
	sameLength := random.IntN(3) == 0
	var keys [][]byte
	for range count {
		key := stem
		if len(keys) > 0 && random.IntN(4) > 0 {
			key = keys[random.IntN(len(keys))]
			key = key[:len(stem)+random.IntN(len(key)-len(stem)+1)]
		}
		size := len(stem) + longest - len(key)
		if !sameLength {
			size = random.IntN(size + 1)
		}
		keys = append(keys, grow(bytes.Clone(key), size))
	}
	return keys
}

func TestSortMatchesPlainSort(t *testing.T) {
	sorter := new(Sorter)
	for seed := range uint64(1500) {
		random := seeded(seed)
		keys := awkwardKeys(random, random.IntN(1<<random.IntN(13)))
		if random.IntN(4) == 0 {
			// Ordered input shortens the shared prefix batch after batch.
			slices.SortFunc(keys, func(left, right []byte) int { return bytes.Compare(right, left) })
		}
		batches := batchKeys(keys, 1+random.IntN(1<<random.IntN(10)))
		batches = slices.Insert(batches, random.IntN(len(batches)+1), testBatch{})
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			requireSorts(t, sorter, batches, random.IntN(1<<random.IntN(17)))
		})
	}
}

func TestSortWorkloads(t *testing.T) {
	for _, load := range workloads {
		for _, blockBytes := range []int{1 << 10, 100 << 10, 7 << 20} {
			t.Run(fmt.Sprintf("%s/%d", load.name, blockBytes), func(t *testing.T) {
				requireSorts(t, new(Sorter), load.batches(blockBytes), 64<<10)
			})
		}
	}
}

func TestSortHardCases(t *testing.T) {
	random := seeded(2)
	cases := map[string]struct {
		count int
		key   func(index int) []byte
	}{
		"a million equal keys": {1e6, func(int) []byte { return []byte("the same key") }},
		"empty keys":           {1e5, func(int) []byte { return nil }},
		"one hot key": {3e5, func(index int) []byte {
			return fmt.Appendf(nil, "%d is a long key", max(0, index%1000-990))
		}},
		"megabyte keys": {24, func(index int) []byte {
			key := make([]byte, MaxBatchBytes-16-index%3)
			key[len(key)-1-random.IntN(2)*random.IntN(len(key))] = byte(index % 2)
			return key
		}},
		"prefixes of each other": {3000, func(int) []byte { return bytes.Repeat([]byte("a"), random.IntN(2000)) }},
		"only zeros":             {1e5, func(int) []byte { return make([]byte, random.IntN(40)) }},
		"one record shed each round": {1e5, func(index int) []byte {
			if index%100 != 0 {
				return nil
			}
			return append(make([]byte, index/25), 1)
		}},
		"one key bit at a time": {2e5, func(int) []byte {
			return binary.BigEndian.AppendUint64(nil, 1<<random.IntN(64)>>random.IntN(64))
		}},
		"descending": {1e5, func(index int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(-index)) }},
	}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) {
			keys := makeKeys(cases[name].count, cases[name].key)
			requireSorts(t, new(Sorter), batchKeys(keys, 5000), 64<<10)
		})
	}
}

func TestSortAtTheLimits(t *testing.T) {
	sorter := new(Sorter)
	batches := batchKeys(awkwardKeys(seeded(3), MaxBatches), 1)
	batches[100] = testBatch{AppendRecord(nil, nil, make([]byte, MaxBatchBytes-4)), 1}
	require.Len(t, batches[100].data, MaxBatchBytes)
	requireSorts(t, sorter, batches, 64<<10)

	batches = append(batches, testBatch{})
	require.ErrorIs(t, fill(sorter, dirtyScratch(totals(batches)), batches), ErrLimit)
}

func TestSorterRefusesBadSizes(t *testing.T) {
	sorter := new(Sorter)
	scratch := dirtyScratch(100, 1)
	for _, size := range [][2]int{{-1, 0}, {0, -1}, {MaxBlockBytes + 1, 0}, {101, 1}, {100, math.MaxInt}} {
		require.ErrorIs(t, sorter.Reset(scratch, size[0], size[1]), ErrLimit)
	}
	require.NoError(t, sorter.Reset(scratch, 100, 1))
	for _, size := range []int{-1, 101, MaxBatchBytes + 1} {
		_, err := sorter.Reserve(size)
		require.ErrorIs(t, err, ErrLimit)
	}
	require.ErrorIs(t, addBatch(sorter, testBatch{make([]byte, 4), 2}), ErrLimit)
}

func TestRefusedBatchLeavesNoTrace(t *testing.T) {
	good := batchKeys(makeKeys(40, func(index int) []byte { return fmt.Appendf(nil, "key %d", index%7) }), 10)
	two := AppendRecord(AppendRecord(nil, []byte("other"), nil), []byte("keys"), nil)
	cases := []struct {
		batch testBatch
		want  error
	}{
		{testBatch{two, -1}, ErrRecordCount},
		{testBatch{two, 0}, ErrRecordCount},
		{testBatch{two, 1}, ErrRecordCount},
		{testBatch{two, 3}, ErrRecordCount},
		{testBatch{two, math.MaxInt}, ErrRecordCount},
		{testBatch{two[:3], 1}, ErrMalformed},
		{testBatch{two[:len(two)-1], 2}, ErrMalformed},
	}
	sorter := new(Sorter)
	require.NoError(t, sorter.Reset(dirtyScratch(1000, 100), 1000, 100))
	for _, batch := range good {
		for _, bad := range cases {
			require.ErrorIs(t, addBatch(sorter, bad.batch), bad.want)
		}
		require.NoError(t, addBatch(sorter, batch))
	}
	sorter.Sort()
	require.Equal(t, plainChunks(plainSort(t, good), 100), drain(sorter, 100))
}

func TestSortDoesNotAllocate(t *testing.T) {
	sorter := new(Sorter)
	buffer := make([]byte, MaxChunkBytes)
	for _, load := range workloads {
		batches := load.batches(3 << 20)
		scratch := dirtyScratch(totals(batches))
		allocations := testing.AllocsPerRun(5, func() {
			if err := fill(sorter, scratch, batches); err != nil {
				t.Fatal(err)
			}
			sorter.Sort()
			for more := true; more; {
				_, more = sorter.NextChunk(buffer, 64<<10)
			}
		})
		require.Zero(t, allocations, load.name)
	}
}

// FuzzSorter holds the Sorter's own batch parser against TallyBatch.
func FuzzSorter(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(batchKeys(awkwardKeys(seeded(seed), 20), 20)[0].data, 20)
	}
	f.Add([]byte{0x80, 0, 0}, 1)
	sorter := new(Sorter)
	f.Fuzz(func(t *testing.T, data []byte, records int) {
		batches := []testBatch{{data, records}}
		tally, err := TallyBatch(data)
		if err != nil || tally.Records != records || len(data) > MaxBatchBytes {
			require.Error(t, fill(sorter, dirtyScratch(len(data), records), batches))
			return
		}
		requireSorts(t, sorter, batches, 64)
	})
}

// Records of one size look like fixed-width rows even when their keys differ in length.
func TestSortEqualSizedRecords(t *testing.T) {
	random := seeded(4)
	for prefixBytes := range 12 {
		for _, keyLengths := range []int{1, 3} {
			batches := make([]testBatch, 3)
			for index := range 60 {
				fields := randomKeys(8)(random, 0)(make([]byte, prefixBytes))
				keyBytes := prefixBytes + 1 + index%keyLengths
				fields[prefixBytes] %= 3
				batch := &batches[index/20]
				batch.data = AppendRecord(batch.data, fields[:keyBytes], fields[keyBytes:])
				batch.records++
			}
			requireSorts(t, new(Sorter), batches, 1000)
		}
	}
}

func TestMisusePanics(t *testing.T) {
	sorter := new(Sorter)
	scratch := dirtyScratch(100, 1)
	require.Panics(t, sorter.Sort)
	require.Panics(t, func() { _ = sorter.Reset(scratch[1:], 10, 1) })
	require.NoError(t, sorter.Reset(scratch, 100, 1))
	require.Panics(t, func() { _ = sorter.Add(0) })
	require.Panics(t, func() { sorter.NextChunk(nil, 1) })
}
