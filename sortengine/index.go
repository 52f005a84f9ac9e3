package sortengine

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// keySummary is what holds for all the keys added so far.
type keySummary struct {
	prefix  []byte // shared by every key; aliases the first key in the block
	lengths lengthRange
}

// indexBatch checks the reserved batch and fills in its entries, while it is
// still in cache. Entries are keyed just past the shared prefix, so the rare
// batch that shortens the prefix is scanned a second time.
func (s *Sorter) indexBatch(entries []entry) (keySummary, error) {
	batch := s.block[s.usedBytes : s.usedBytes+s.reservedBytes]
	before := s.keys
	if len(s.entries) == 0 && len(entries) > 0 {
		shape, err := parseLayout(batch)
		if err != nil {
			return keySummary{}, recordError(0, 0, err)
		}
		before.prefix = batch[shape.keyStart:shape.keyEnd]
	}
	after, err := scanBatch(batch, s.usedBytes, entries, before)
	if err != nil || len(after.prefix) == len(before.prefix) {
		return after, err
	}
	return scanBatch(batch, s.usedBytes, entries, after)
}

// scanBatch makes one entry for each record of a batch that lies at base in
// the block, and returns keys brought up to date.
func scanBatch(batch []byte, base int, entries []entry, keys keySummary) (keySummary, error) {
	if keyBytes, ok := scanUniform(batch, base, entries, keys.prefix); ok {
		return keySummary{keys.prefix, keys.lengths.including(keyBytes)}, nil
	}
	prefix := keys.prefix
	lengths := keys.lengths
	position := 0
	for record := range entries {
		rest := batch[position:]
		shape, ok := shortLayout(rest)
		if !ok {
			var err error
			shape, err = parseLayout(rest)
			if err != nil {
				return keySummary{}, scanError(batch, position, record, len(entries), err)
			}
		}
		key := rest[shape.keyStart:shape.keyEnd]
		if len(prefix) > 0 && !bytes.HasPrefix(key, prefix) {
			prefix = prefix[:commonPrefixBytes(prefix, key)]
		}
		lengths = lengths.including(len(key))
		entries[record] = newEntry(keyWindow(key, len(prefix)), base+position)
		position += shape.size
	}
	if position < len(batch) {
		return keySummary{}, fmt.Errorf("%w: %d bytes follow the %d records declared",
			ErrRecordCount, len(batch)-position, len(entries))
	}
	return keySummary{prefix, lengths}, nil
}

// scanUniform is scanBatch for rows of fixed width: short records that all have
// the first one's lengths, and all keep a short prefix. Knowing the stride, it
// need not wait for one header to find the next. It gives up on any other
// batch. See BenchmarkSort.
func scanUniform(batch []byte, base int, entries []entry, prefix []byte) (keyBytes int, ok bool) {
	shape, ok := shortLayout(batch)
	keyBytes = shape.keyEnd - shape.keyStart
	if !ok || len(batch)/shape.size != len(entries) || len(batch)%shape.size != 0 {
		return 0, false
	}
	if len(prefix) > min(keyBytes, windowBytes) {
		return 0, false
	}
	header := binary.LittleEndian.Uint16(batch)
	prefixWindow := keyWindow(prefix, 0)
	prefixMask := leadingBytesMask(len(prefix))
	keyMask := leadingBytesMask(keyBytes - len(prefix))
	position := 0
	for index := range entries {
		record := (*[slackBytes]byte)(batch[position : position+slackBytes])
		start := binary.BigEndian.Uint64(record[minRecordBytes:])
		if binary.LittleEndian.Uint16(record[:]) != header || start&prefixMask != prefixWindow {
			return 0, false
		}
		window := binary.BigEndian.Uint64(record[minRecordBytes+len(prefix):])
		entries[index] = newEntry(window&keyMask, base+position)
		position += shape.size
	}
	return keyBytes, true
}

func scanError(batch []byte, position, record, declared int, cause error) error {
	if position == len(batch) {
		return fmt.Errorf("%w: %d records declared, %d found", ErrRecordCount, declared, record)
	}
	return recordError(record, position, cause)
}

// alignEntries keys the early batches at the final prefix. The key bytes that
// they lack were part of the prefix then, so their records need not be read.
func (s *Sorter) alignEntries() {
	depth := len(s.keys.prefix)
	window := keyWindow(s.keyOf(s.entries[0]), depth)
	rest := s.entries
	for _, batch := range s.batches.keyed[:s.batches.count] {
		entries := rest[:batch.records]
		rest = rest[batch.records:]
		if int(batch.depth) <= depth {
			continue
		}
		lacking := min(int(batch.depth)-depth, entryKeyBytes)
		head := window & leadingBytesMask(lacking)
		for index, each := range entries {
			entries[index] = newEntry(head|uint64(each)>>(8*lacking), each.offset())
		}
	}
}

func (s *Sorter) keyOf(each entry) []byte {
	record := s.block[each.offset():]
	shape, ok := shortLayout(record)
	if !ok {
		shape = trustedLayout(record)
	}
	return record[shape.keyStart:shape.keyEnd]
}
