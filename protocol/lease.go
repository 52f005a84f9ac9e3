package protocol

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const shuffleRangeBytes = 16

// ShuffleRange is the shuffles from First to Last, both included.
type ShuffleRange struct {
	First, Last uint64
}

// ShuffleSet is a set of shuffles: ranges in order, which neither overlap nor touch.
type ShuffleSet []ShuffleRange

// AllShuffles is what an application drops when it ends.
var AllShuffles = ShuffleRange{First: 0, Last: math.MaxUint64}

// With returns a new set that also has the given ranges, which may be in any order.
func (s ShuffleSet) With(ranges ...ShuffleRange) ShuffleSet {
	all := slices.Concat(s, ranges)
	slices.SortFunc(all, func(a, b ShuffleRange) int { return cmp.Compare(a.First, b.First) })
	merged := all[:0]
	for _, next := range all {
		end := len(merged) - 1
		if end >= 0 && (next.First <= merged[end].Last || next.First-1 == merged[end].Last) {
			merged[end].Last = max(merged[end].Last, next.Last)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// IsAll reports whether the set has every shuffle.
func (s ShuffleSet) IsAll() bool {
	return len(s) == 1 && s[0] == AllShuffles
}

// Contains reports whether shuffle is in the set.
func (s ShuffleSet) Contains(shuffle uint64) bool {
	index, _ := slices.BinarySearchFunc(s, shuffle, func(r ShuffleRange, shuffle uint64) int {
		return cmp.Compare(r.Last, shuffle)
	})
	return index < len(s) && s[index].First <= shuffle
}

// Lease renews an application's lease, and drops shuffles.
type Lease struct {
	Name    string
	Dropped []ShuffleRange
}

// Append adds the request's meta to buffer.
func (l Lease) Append(buffer []byte) []byte {
	buffer = le.AppendUint16(buffer, uint16(len(l.Name)))
	buffer = append(buffer, l.Name...)
	for _, dropped := range l.Dropped {
		buffer = le.AppendUint64(buffer, dropped.First)
		buffer = le.AppendUint64(buffer, dropped.Last)
	}
	return buffer
}

// ParseLease decodes the meta of a Lease request. The result shares no memory with meta.
func ParseLease(meta []byte) (Lease, error) {
	if len(meta) < 2 {
		return Lease{}, malformed("a Lease has no name length")
	}
	nameBytes := int(le.Uint16(meta))
	rest := meta[2:]
	if nameBytes > MaxNameBytes {
		return Lease{}, malformed("an application's name has %d bytes; the limit is %d", nameBytes, MaxNameBytes)
	}
	if nameBytes > len(rest) || (len(rest)-nameBytes)%shuffleRangeBytes != 0 {
		return Lease{}, malformed("a Lease of %d bytes does not hold its name and whole ranges", len(meta))
	}
	lease := Lease{Name: string(rest[:nameBytes])}
	for encoded := range slices.Chunk(rest[nameBytes:], shuffleRangeBytes) {
		dropped := ShuffleRange{First: le.Uint64(encoded), Last: le.Uint64(encoded[8:])}
		if dropped.First > dropped.Last {
			return Lease{}, malformed("a dropped range runs backwards, from %d to %d", dropped.First, dropped.Last)
		}
		lease.Dropped = append(lease.Dropped, dropped)
	}
	return lease, nil
}

// NoPushes is the load of a worker that is draining or full.
const NoPushes = math.MaxUint32

// Grant is the reply to a Lease.
type Grant struct {
	Length time.Duration
	// Load is lower for a less busy worker.
	Load uint32
}

// Append adds the reply's meta to buffer.
func (g Grant) Append(buffer []byte) []byte {
	buffer = le.AppendUint32(buffer, uint32(min(g.Length.Milliseconds(), math.MaxUint32)))
	return le.AppendUint32(buffer, g.Load)
}

// ParseGrant decodes the meta of a reply to a Lease.
func ParseGrant(meta []byte) (Grant, error) {
	if len(meta) != 8 {
		return Grant{}, malformed("a reply to Lease has %d bytes, not 8", len(meta))
	}
	return Grant{Length: time.Duration(le.Uint32(meta)) * time.Millisecond, Load: le.Uint32(meta[4:])}, nil
}
