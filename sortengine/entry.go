package sortengine

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	entryBytes    = 8
	entryKeyBytes = 4
	offsetBits    = 32
	// windowBytes is how much of a key one load takes.
	windowBytes = 8
	// slackBytes follow the block, so that a load of fixed size is safe
	// anywhere in a record.
	slackBytes = 32
)

// entry stands for a record during the sort: four of its key bytes above its
// offset in the block. Offsets rise in the order added, so comparing whole
// entries is stable, and no two entries are equal.
type entry uint64

// newEntry takes the key bytes from the top of window.
func newEntry(window uint64, offset int) entry {
	return entry(window&^math.MaxUint32 | uint64(offset))
}

func (e entry) offset() int {
	return int(uint32(e))
}

// keyWindow returns the eight bytes of key from depth on as a number that
// orders like them, with zeros past the key's end. Padded keys order as the
// keys do, except that those that differ only in trailing zeros tie.
// The key must have windowBytes of capacity past its end.
func keyWindow(key []byte, depth int) uint64 {
	depth = min(depth, len(key))
	word := binary.BigEndian.Uint64(key[depth : depth+windowBytes])
	return word & leadingBytesMask(len(key)-depth)
}

// leadingBytesMask selects the first count bytes of a window, or all of it.
func leadingBytesMask(count int) uint64 {
	return ^(math.MaxUint64 >> (8 * uint(count)))
}

// commonPrefixBytes returns how many leading bytes two keys share.
func commonPrefixBytes(left, right []byte) int {
	limit := min(len(left), len(right))
	shared := 0
	for ; shared+8 <= limit; shared += 8 {
		difference := binary.LittleEndian.Uint64(left[shared:]) ^ binary.LittleEndian.Uint64(right[shared:])
		if difference != 0 {
			return shared + bits.TrailingZeros64(difference)/8
		}
	}
	for shared < limit && left[shared] == right[shared] {
		shared++
	}
	return shared
}

// lengthRange is the shortest and the longest of a set of keys.
type lengthRange struct {
	shortest int
	longest  int
}

func emptyLengthRange() lengthRange {
	return lengthRange{shortest: math.MaxInt}
}

func (r lengthRange) including(length int) lengthRange {
	return lengthRange{min(r.shortest, length), max(r.longest, length)}
}

// settledAt reports whether keys that agree up to depth must be equal.
func (r lengthRange) settledAt(depth int) bool {
	return r.shortest == r.longest && r.longest <= depth
}
