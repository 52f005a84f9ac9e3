package sortengine

import "math/bits"

const (
	// rankSortEntries is the most for which comparing all pairs beats counting.
	rankSortEntries = 16
	// cachedEntries is the most that fit a core's own cache with their spare.
	cachedEntries = 1 << 16
	// splitBits makes as many buckets as can be written to memory at speed.
	splitBits = 10
	// maxDigitBits keeps two histograms within the first-level cache.
	maxDigitBits = 11
)

type histogram [1 << maxDigitBits]uint32

// radixSorter sorts entries by their key bits. It holds the histograms, so
// that a sort clears only as much of them as it uses.
type radixSorter struct {
	low  histogram
	high histogram
}

// digit is a range of an entry's bits.
type digit struct {
	shift uint
	mask  uint
}

func newDigit(shift, width int) digit {
	return digit{uint(shift), 1<<width - 1}
}

// of extracts the digit. The remainders change nothing: they show the compiler
// that neither the shift nor a histogram index needs a check.
func (d digit) of(each entry) uint {
	return uint(each>>(d.shift%64)) & d.mask % (1 << maxDigitBits)
}

// sort orders entries in place, using spare, of the same length, as room.
// Entries with equal key bits must come in offset order, and stay so. Each
// level of recursion settles at least 8 of the 32 bits.
func (r *radixSorter) sort(entries, spare []entry) {
	if len(entries) <= rankSortEntries {
		rankSort(entries, spare)
		return
	}
	varying := varyingKeyBits(entries)
	if varying == 0 {
		return
	}
	top := bits.Len64(varying)
	bottom := bits.TrailingZeros64(varying)
	if len(entries) > cachedEntries {
		width := min(splitBits, top-bottom)
		r.split(entries, spare, newDigit(top-width, width))
		return
	}
	r.sortCached(entries, spare, top, bottom)
}

func varyingKeyBits(entries []entry) uint64 {
	first := entries[0]
	var varying entry
	for _, each := range entries {
		varying |= each ^ first
	}
	return uint64(varying) >> offsetBits << offsetBits
}

// split deals entries into buckets by their leading digit, and then sorts each
// bucket while it is in cache.
func (r *radixSorter) split(entries, spare []entry, leading digit) {
	var ends histogram
	ends.count(entries, leading)
	ends.scatter(spare, entries, leading)
	start := uint32(0)
	for _, end := range ends[:leading.mask+1] {
		copy(entries[start:end], spare[start:end])
		r.sort(entries[start:end], spare[start:end])
		start = end
	}
}

// sortCached sorts by the bits from bottom up to top, in two passes at most,
// lower digit first. Digits shrink with the input, since each value costs a
// counter. Two digits tell nearly all entries apart; the rest are sorted again.
func (r *radixSorter) sortCached(entries, spare []entry, top, bottom int) {
	widest := min(maxDigitBits, bits.Len(uint(len(entries))))
	if top-bottom <= widest {
		only := newDigit(bottom, top-bottom)
		r.low.count(entries, only)
		r.low.scatter(spare, entries, only)
		copy(entries, spare)
		return
	}
	width := min(top-bottom, 2*widest)
	low := newDigit(top-width, width/2)
	high := newDigit(top-width+width/2, width-width/2)
	r.countBoth(entries, low, high)
	r.low.scatter(spare, entries, low)
	r.high.scatter(entries, spare, high)
	if top-width == bottom {
		return
	}
	for start, end := nextTie(entries, 0, low.shift); start < end; start, end = nextTie(entries, end, low.shift) {
		r.sort(entries[start:end], spare[start:end])
	}
}

func (r *radixSorter) countBoth(entries []entry, low, high digit) {
	clear(r.low[:low.mask+1])
	clear(r.high[:high.mask+1])
	for _, each := range entries {
		r.low[low.of(each)]++
		r.high[high.of(each)]++
	}
}

func (h *histogram) count(entries []entry, by digit) {
	clear(h[:by.mask+1])
	for _, each := range entries {
		h[by.of(each)]++
	}
}

// scatter moves counted entries to their buckets, stably. Afterwards the
// histogram holds the end of each bucket.
func (h *histogram) scatter(to, from []entry, by digit) {
	start := uint32(0)
	for value, count := range h[:by.mask+1] {
		h[value] = start
		start += count
	}
	for _, each := range from {
		value := by.of(each)
		position := h[value]
		h[value] = position + 1
		to[position] = each
	}
}

// rankSort places each entry by counting the lower ones. It has no branch that
// depends on the data, and mispredictions are most of a tiny sort's cost.
func rankSort(entries, spare []entry) {
	if len(entries) < 2 {
		return
	}
	copy(spare, entries)
	for _, each := range spare {
		var rank uint64
		for _, other := range spare {
			_, lower := bits.Sub64(uint64(other), uint64(each), 0)
			rank += lower
		}
		entries[rank] = each
	}
}

// nextTie finds the first two or more neighbours, at or after from, that agree
// in all bits from shift up. With none left, start equals end.
func nextTie(entries []entry, from int, shift uint) (start, end int) {
	limit := entry(1) << shift
	for start = from; start+1 < len(entries); start++ {
		if entries[start]^entries[start+1] >= limit {
			continue
		}
		end = start + 2
		for end < len(entries) && entries[start]^entries[end] < limit {
			end++
		}
		return start, end
	}
	return len(entries), len(entries)
}
