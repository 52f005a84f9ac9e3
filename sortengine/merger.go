package sortengine

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"math/bits"
)

// cachedKeyBytes covers a null marker and a 64-bit number, with room to spare.
// The sixteenth byte of the two cached words holds the key's length.
const cachedKeyBytes = 15

// Source is a stream of records in key order.
type Source interface {
	// Next returns the next record, which stays valid until the next call, or
	// io.EOF itself, not wrapped, after the last one. The key and the value are
	// separate results because a struct of both would not stay in registers.
	Next() (key, value []byte, err error)
}

// Merger merges sources with a loser tree. Among equal keys the lower source
// comes first. It trusts each source's order. A Merger is itself a [Source].
type Merger struct {
	sources []Source
	heads   []head
	// tree[0] is the winning source and the other nodes hold their match's loser.
	// The parent of node n is n/2, and source s is the leaf len(sources)+s.
	tree []int
	err  error
}

// head is a source's current record. Most matches are settled by high and low,
// which order as the key does: its first bytes, zero-padded, and then its
// length, with all longer keys counted as one more than cachedKeyBytes.
// A source that has ended has all bits set, and so loses to any key.
type head struct {
	high  uint64
	low   uint64
	key   []byte
	value []byte
}

// NewMerger returns a merger that first reads its sources in its first Next.
func NewMerger(sources []Source) *Merger {
	merger := &Merger{sources: sources, heads: make([]head, len(sources))}
	if len(sources) == 0 {
		merger.err = io.EOF
	}
	return merger
}

// Next returns the lowest record left, which stays valid until the next call,
// or io.EOF after the last one. A source's error ends the merge, and is
// returned as it is from then on.
func (m *Merger) Next() (key, value []byte, err error) {
	if m.err != nil {
		return nil, nil, m.err
	}
	if m.tree == nil {
		m.err = m.start()
	} else {
		m.err = m.advance()
	}
	if m.err != nil {
		return nil, nil, m.err
	}
	winner := &m.heads[m.tree[0]]
	if winner.low == math.MaxUint64 {
		m.err = io.EOF
		return nil, nil, io.EOF
	}
	return winner.key, winner.value, nil
}

func (m *Merger) start() error {
	m.tree = make([]int, len(m.sources))
	for source := range m.sources {
		if err := m.pull(source); err != nil {
			return err
		}
	}
	m.tree[0] = m.play(1)
	return nil
}

// play fills in the subtree at node, and returns its winner.
func (m *Merger) play(node int) int {
	if node >= len(m.sources) {
		return node - len(m.sources)
	}
	winner := m.play(2 * node)
	loser := m.play(2*node + 1)
	if m.beats(loser, winner) {
		winner, loser = loser, winner
	}
	m.tree[node] = loser
	return winner
}

// advance replaces the record that Next returned last, and replays its matches.
// Their outcomes are coin tosses, so it swaps by mask and not by branch.
// See BenchmarkMerge.
func (m *Merger) advance() error {
	winner := m.tree[0]
	if err := m.pull(winner); err != nil {
		return err
	}
	for node := (len(m.tree) + winner) >> 1; node > 0; node >>= 1 {
		rival := m.tree[node]
		left := &m.heads[rival]
		right := &m.heads[winner]
		_, rivalWins := bits.Sub64(uint64(rival), uint64(winner), 0)
		_, rivalWins = bits.Sub64(left.low, right.low, rivalWins)
		_, rivalWins = bits.Sub64(left.high, right.high, rivalWins)
		if undecided(left, right) {
			rivalWins = 0
			if m.beats(rival, winner) {
				rivalWins = 1
			}
		}
		swap := (rival ^ winner) & -int(rivalWins)
		m.tree[node] = rival ^ swap
		winner ^= swap
	}
	m.tree[0] = winner
	return nil
}

// undecided reports whether two keys are both longer than their cached bytes,
// and agree in those.
func undecided(left, right *head) bool {
	return (left.high^right.high)|(left.low^right.low)|(left.low&0xff^(cachedKeyBytes+1)) == 0
}

// beats reports whether one source's head comes before another's.
func (m *Merger) beats(source, other int) bool {
	left := &m.heads[source]
	right := &m.heads[other]
	if left.high != right.high {
		return left.high < right.high
	}
	if left.low != right.low {
		return left.low < right.low
	}
	order := bytes.Compare(left.key, right.key)
	return order < 0 || order == 0 && source < other
}

func (m *Merger) pull(source int) error {
	key, value, err := m.sources[source].Next()
	if err == nil {
		m.heads[source].set(key, value)
		return nil
	}
	if err == io.EOF { // A wrapped EOF is a failed read, not the end.
		m.heads[source] = head{high: math.MaxUint64, low: math.MaxUint64}
		return nil
	}
	return err
}

func (h *head) set(key, value []byte) {
	h.key = key
	h.value = value
	h.high = 0
	h.low = 0
	if len(key) >= 8 {
		// The second load ends with the cached bytes, and the shift drops its overlap.
		cached := min(len(key), cachedKeyBytes)
		h.high = binary.BigEndian.Uint64(key)
		h.low = binary.BigEndian.Uint64(key[cached-8:]) << (8 * uint(16-cached))
	} else {
		for index, each := range key {
			h.high |= uint64(each) << (56 - 8*uint(index))
		}
	}
	h.low |= uint64(min(len(key), cachedKeyBytes+1))
}
