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

// reusingSource overwrites its last record on every call, as a reader may.
type reusingSource struct {
	records []Record
	end     error
	buffer  []byte
	ended   bool
}

func (s *reusingSource) Next() (Record, error) {
	if s.ended {
		panic("source read past its end")
	}
	clear(s.buffer)
	if len(s.records) == 0 {
		s.ended = true
		return Record{}, s.end
	}
	s.buffer = AppendRecord(s.buffer[:0], s.records[0].Key, s.records[0].Value)
	s.records = s.records[1:]
	record, _, err := ParseRecord(s.buffer)
	return record, err
}

func compareRecords(left, right Record) int {
	return bytes.Compare(left.Key, right.Key)
}

func requireMerges(t *testing.T, runs [][]Record) {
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
		got, err := merger.Next()
		if err != nil || !bytes.Equal(want.Key, got.Key) || !bytes.Equal(want.Value, got.Value) {
			t.Fatalf("record %d is %x (error %v), want %x", index, got, err, want)
		}
	}
	for range 2 {
		_, err := merger.Next()
		require.ErrorIs(t, err, io.EOF)
	}
}

func TestMergeMatchesPlainSort(t *testing.T) {
	for seed := range uint64(1500) {
		random := seeded(seed)
		runs := make([][]Record, 1+random.IntN(1<<random.IntN(8)))
		for index, key := range awkwardKeys(random, random.IntN(1<<random.IntN(11))) {
			run := random.IntN(len(runs))
			runs[run] = append(runs[run], Record{key, fmt.Append(nil, index)})
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) { requireMerges(t, runs) })
	}
}

func TestMergeNothing(t *testing.T) {
	for sources := range 4 {
		requireMerges(t, make([][]Record, sources))
	}
}

func TestHighestKeysBeatEndedSources(t *testing.T) {
	runs := make([][]Record, 80)
	for size := range 40 {
		runs[2*size+1] = []Record{{Key: bytes.Repeat([]byte{0xff}, size)}}
	}
	requireMerges(t, runs)
}

func TestSourceErrorEndsTheMerge(t *testing.T) {
	for _, failure := range []error{errors.New("disk failed"), fmt.Errorf("connection lost: %w", io.EOF)} {
		for good := range 3 {
			merger := NewMerger([]Source{
				&reusingSource{records: []Record{{Key: []byte("z")}}, end: io.EOF},
				&reusingSource{records: make([]Record, good), end: failure},
			})
			for range good {
				_, err := merger.Next()
				require.NoError(t, err)
			}
			for range 2 {
				_, err := merger.Next()
				require.ErrorIs(t, err, failure)
			}
		}
	}
}
