package sortengine

import (
	"fmt"
	"unsafe"
)

type phase int

const (
	unset phase = iota
	filling
	reserved
	sorted
)

// Sorter sorts one block at a time, stably, in its caller's memory.
//
// For each block call Reset, then Reserve and Add for each batch, then Sort,
// then NextChunk until it reports the end. Calls out of that order panic.
// The zero value is ready for Reset. A Sorter holds under 200 KiB of tables,
// whatever it sorts, so keep and reuse it.
type Sorter struct {
	phase phase

	// These three lie in the scratch.
	block   []byte
	entries []entry // one for each record added; the capacity is the limit
	spare   []entry

	usedBytes     int
	reservedBytes int
	keys          keySummary
	gathered      int // entries that have left in chunks
	prefetched    int // entries whose records the gather has asked for

	batches batchTable
	radix   radixSorter
}

// ScratchBytes returns how much scratch a block of at most rawBytes and
// records needs. Counts that no block can have are clamped, so it is safe to
// pass what a writer declared.
func ScratchBytes(rawBytes, records int) int {
	rawBytes = min(max(rawBytes, 0), MaxBlockBytes)
	return 2*entryBytes*possibleRecords(rawBytes, records) + rawBytes + slackBytes
}

func possibleRecords(rawBytes, records int) int {
	return min(max(records, 0), rawBytes/minRecordBytes)
}

// Reset starts a block of at most rawBytes and records. The scratch is 8-byte
// aligned, has at least [ScratchBytes] bytes of any content, and is the
// Sorter's until the last chunk is taken. Its error wraps [ErrLimit].
func (s *Sorter) Reset(scratch []byte, rawBytes, records int) error {
	s.phase = unset
	if rawBytes < 0 || rawBytes > MaxBlockBytes || records < 0 {
		return fmt.Errorf("%w: a block of %d bytes and %d records; the limit is %d bytes",
			ErrLimit, rawBytes, records, MaxBlockBytes)
	}
	needed := ScratchBytes(rawBytes, records)
	if len(scratch) < needed {
		return fmt.Errorf("%w: the block needs %d bytes of scratch and has %d", ErrLimit, needed, len(scratch))
	}
	records = possibleRecords(rawBytes, records)
	entries := asEntries(scratch, 2*records)
	s.entries = entries[:0:records]
	s.spare = entries[records:]
	s.block = scratch[2*records*entryBytes : needed : needed]
	s.usedBytes = 0
	s.keys = keySummary{lengths: emptyLengthRange()}
	s.gathered = 0
	s.prefetched = 0
	s.batches.count = 0
	s.phase = filling
	return nil
}

func asEntries(scratch []byte, count int) []entry {
	start := unsafe.Pointer(unsafe.SliceData(scratch))
	if uintptr(start)%entryBytes != 0 {
		panic("sortengine: scratch is not 8-byte aligned")
	}
	return unsafe.Slice((*entry)(start), count)
}

// Reserve returns the next size bytes of the block, for the caller to fill
// with one batch and then Add. Another Reserve gives up this one. Its error
// wraps [ErrLimit].
func (s *Sorter) Reserve(size int) ([]byte, error) {
	s.expect("Reserve", s.phase == filling || s.phase == reserved)
	s.phase = filling
	left := len(s.block) - slackBytes - s.usedBytes
	switch {
	case size < 0 || size > MaxBatchBytes:
		return nil, fmt.Errorf("%w: a batch of %d bytes; the limit is %d", ErrLimit, size, MaxBatchBytes)
	case size > left:
		return nil, fmt.Errorf("%w: a batch of %d bytes; the block has %d left", ErrLimit, size, left)
	case s.batches.count == MaxBatches:
		return nil, fmt.Errorf("%w: more than %d batches in a block", ErrLimit, MaxBatches)
	}
	s.reservedBytes = size
	s.phase = reserved
	end := s.usedBytes + size
	return s.block[s.usedBytes:end:end], nil
}

// Add takes the reserved bytes as a batch of the given number of records, and
// gives it the next batch index. After an error, which wraps [ErrMalformed],
// [ErrRecordCount] or [ErrLimit], the batch has no index and the Sorter is as
// it was before Reserve, so the other batches can still be sorted.
func (s *Sorter) Add(records int) error {
	s.expect("Add", s.phase == reserved)
	s.phase = filling
	if records < 0 || records > s.reservedBytes/minRecordBytes {
		return fmt.Errorf("%w: %d records declared in %d bytes", ErrRecordCount, records, s.reservedBytes)
	}
	first := len(s.entries)
	left := cap(s.entries) - first
	if records > left {
		return fmt.Errorf("%w: a batch of %d records; the block has room for %d", ErrLimit, records, left)
	}
	keys, err := s.indexBatch(s.entries[first : first+records])
	if err != nil {
		return err
	}
	s.keys = keys
	s.entries = s.entries[:first+records]
	s.usedBytes += s.reservedBytes
	s.batches.add(s.usedBytes, records, len(keys.prefix))
	return nil
}

// Sort orders the records by key. Equal keys keep the order added.
func (s *Sorter) Sort() {
	s.expect("Sort", s.phase == filling || s.phase == reserved)
	s.phase = sorted
	if len(s.entries) == 0 {
		return
	}
	s.alignEntries()
	s.batches.buildPages(len(s.entries))
	spare := s.spare[:len(s.entries)]
	s.radix.sort(s.entries, spare)
	depth := len(s.keys.prefix) + entryKeyBytes
	if !s.keys.lengths.settledAt(depth) {
		s.breakTies(s.entries, spare, depth, maxRounds)
	}
}

func (s *Sorter) expect(method string, inOrder bool) {
	if !inOrder {
		panic("sortengine: Sorter." + method + " called out of order")
	}
}
