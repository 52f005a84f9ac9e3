package sortengine

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
)

const (
	// maxRounds bounds how often a record is keyed again, and so the recursion.
	// Keys can be made to shed one record a round; comparison then takes over,
	// which keeps the whole sort in n log n.
	maxRounds = 16
	// prefetchEntries is how many records are asked for at a time.
	prefetchEntries = 32
)

// breakTies finishes entries that are sorted by their key bits, which reach
// as far as depth.
func (s *Sorter) breakTies(entries, spare []entry, depth, rounds int) {
	prefetched := 0
	for start, end := nextTie(entries, 0, offsetBits); start < end; start, end = nextTie(entries, end, offsetBits) {
		// Ties come in crowds, and one small group alone has too few misses to overlap.
		if start+prefetchEntries > prefetched {
			from := max(start, prefetched)
			prefetched = start + 2*prefetchEntries
			s.prefetchKeys(entries, from, prefetched, depth)
		}
		s.sortGroup(entries[start:end], spare[start:end], depth, rounds)
	}
}

// sortGroup sorts entries that are in offset order, and whose zero-padded keys
// agree up to depth.
func (s *Sorter) sortGroup(group, spare []entry, depth, rounds int) {
	for ; rounds > 0; rounds-- {
		if s.keys.lengths.longest > depth+windowBytes {
			depth += s.sharedBytes(group, depth)
		}
		varying, lengths := s.loadWindows(group, spare, depth)
		if varying != 0 {
			depth += keyByWindows(group, spare, varying)
			s.radix.sort(group, spare)
			if !lengths.settledAt(depth) {
				s.breakTies(group, spare, depth, rounds-1)
			}
			return
		}
		depth += windowBytes
		if lengths.settledAt(depth) {
			return
		}
		if lengths.longest <= depth {
			s.sortByLength(group, spare)
			return
		}
	}
	s.sortByComparison(group)
}

// loadWindows stores each key's window at depth, and returns the bits in which
// the windows differ.
func (s *Sorter) loadWindows(group, windows []entry, depth int) (varying uint64, lengths lengthRange) {
	lengths = emptyLengthRange()
	for index, each := range group {
		if index%prefetchEntries == 0 && index+prefetchEntries < len(group) {
			s.prefetchKeys(group, index+prefetchEntries, index+2*prefetchEntries, depth)
		}
		record := s.block[each.offset():]
		shape, ok := shortLayout(record)
		if !ok {
			shape = trustedLayout(record)
		}
		key := record[shape.keyStart:shape.keyEnd]
		windows[index] = entry(keyWindow(key, depth))
		varying |= uint64(windows[index] ^ windows[0])
		lengths = lengths.including(len(key))
	}
	return varying, lengths
}

// keyByWindows keys the group by the first bytes in which its windows differ,
// and returns how many bytes of the windows that accounts for.
func keyByWindows(group, windows []entry, varying uint64) int {
	skipped := min(bits.LeadingZeros64(varying)/8, windowBytes-entryKeyBytes)
	for index, each := range group {
		group[index] = newEntry(uint64(windows[index])<<(8*skipped), each.offset())
	}
	return skipped + entryKeyBytes
}

// sharedBytes returns how many bytes from depth on all the group's keys share,
// or 0 as soon as that is known to be too few to repay the pass.
func (s *Sorter) sharedBytes(group []entry, depth int) int {
	shared := tail(s.keyOf(group[0]), depth)
	for index := 1; index < len(group); index++ {
		shared = shared[:commonPrefixBytes(shared, tail(s.keyOf(group[index]), depth))]
		if len(shared) < entryKeyBytes {
			return 0
		}
		if index%prefetchEntries == 1 {
			s.prefetchKeys(group, index+prefetchEntries, index+2*prefetchEntries, depth+len(shared))
		}
	}
	return len(shared)
}

func tail(key []byte, depth int) []byte {
	return key[min(depth, len(key)):]
}

// sortByLength sorts keys that differ only in their trailing zeros.
func (s *Sorter) sortByLength(group, spare []entry) {
	for index, each := range group {
		group[index] = newEntry(uint64(len(s.keyOf(each)))<<offsetBits, each.offset())
	}
	s.radix.sort(group, spare)
}

func (s *Sorter) sortByComparison(group []entry) {
	slices.SortFunc(group, func(left, right entry) int {
		order := bytes.Compare(s.keyOf(left), s.keyOf(right))
		return cmp.Or(order, left.offset()-right.offset())
	})
}

// prefetchKeys asks for the records in a range, which may run past the end of
// entries, as far as their windows at depth.
func (s *Sorter) prefetchKeys(entries []entry, from, to, depth int) {
	if from < len(entries) {
		span := min(minRecordBytes+depth+windowBytes, maxPrefetchBytes)
		prefetch(s.block, entries[from:min(to, len(entries))], span)
	}
}
