package sortengine

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

type pair struct {
	key   []byte
	value []byte
}

// reusingSource overwrites its last record on every call, as a reader may.
type reusingSource struct {
	records []pair
	end     error
	buffer  []byte
	ended   bool
}

func (s *reusingSource) Next() (key, value []byte, err error) {
	if s.ended {
		panic("source read past its end")
	}
	clear(s.buffer)
	if len(s.records) == 0 {
		s.ended = true
		return nil, nil, s.end
	}
	s.buffer = AppendRecord(s.buffer[:0], s.records[0].key, s.records[0].value)
	s.records = s.records[1:]
	key, value, _, err = ParseRecord(s.buffer)
	return key, value, err
}

func compareRecords(left, right pair) int {
	return bytes.Compare(left.key, right.key)
}

func requireMerges(t *testing.T, runs [][]pair) {
	t.Helper()
	var sources []Source
	for _, run := range runs {
		slices.SortStableFunc(run, compareRecords)
		sources = append(sources, &reusingSource{records: run, end: io.EOF})
	}
	all := slices.Concat(runs...)
	slices.SortStableFunc(all, compareRecords)
	merger := NewMerger(sources)
	for index, want := range all {
		key, value, err := merger.Next()
		if err != nil || !bytes.Equal(want.key, key) || !bytes.Equal(want.value, value) {
			t.Fatalf("record %d is %x %x (error %v), want %x", index, key, value, err, want)
		}
	}
	for range 2 {
		_, _, err := merger.Next()
		require.ErrorIs(t, err, io.EOF)
	}
}

func TestMergeMatchesPlainSort(t *testing.T) {
	for seed := range uint64(1500) {
		random := seeded(seed)
		runs := make([][]pair, 1+random.IntN(1<<random.IntN(8)))
		for index, key := range awkwardKeys(random, random.IntN(1<<random.IntN(11))) {
			run := random.IntN(len(runs))
			runs[run] = append(runs[run], pair{key, fmt.Append(nil, index)})
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) { requireMerges(t, runs) })
	}
}

func TestMergeNothing(t *testing.T) {
	for sources := range 4 {
		requireMerges(t, make([][]pair, sources))
	}
}

func TestHighestKeysBeatEndedSources(t *testing.T) {
	runs := make([][]pair, 80)
	for size := range 40 {
		runs[2*size+1] = []pair{{key: bytes.Repeat([]byte{0xff}, size)}}
	}
	requireMerges(t, runs)
}

func TestSourceErrorEndsTheMerge(t *testing.T) {
	for _, failure := range []error{errors.New("disk failed"), fmt.Errorf("connection lost: %w", io.EOF)} {
		for good := range 3 {
			merger := NewMerger([]Source{
				&reusingSource{records: []pair{{key: []byte("z")}}, end: io.EOF},
				&reusingSource{records: make([]pair, good), end: failure},
			})
			for range good {
				_, _, err := merger.Next()
				require.NoError(t, err)
			}
			for range 2 {
				_, _, err := merger.Next()
				require.ErrorIs(t, err, failure)
			}
		}
	}
}
