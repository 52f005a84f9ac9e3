package sortengine

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// verify reuses one buffer for all chunks, as the worker does.
func verify(chunks []Chunk, batches int) ([]Tally, error) {
	var verifier Verifier
	verifier.Reset(batches)
	var buffer []byte
	for _, chunk := range chunks {
		buffer = append(buffer[:0], chunk.Data...)
		if err := verifier.Check(buffer); err != nil {
			return nil, err
		}
		clear(buffer)
	}
	return verifier.Tallies(), nil
}

func writerTallies(t testing.TB, batches []testBatch) []Tally {
	t.Helper()
	tallies := make([]Tally, len(batches))
	for index, batch := range batches {
		var err error
		tallies[index], err = TallyBatch(batch.data)
		require.NoError(t, err)
	}
	return tallies
}

func TestVerifierCatchesDamage(t *testing.T) {
	// Each key is in three batches, so swaps hit both unequal and equal keys.
	batches := batchKeys(makeKeys(30, func(index int) []byte { return fmt.Appendf(nil, "key %d", index%10) }), 10)
	damages := map[string]func(records []modelRecord, at int) []modelRecord{
		"swapped": func(records []modelRecord, at int) []modelRecord {
			records[at], records[at+1] = records[at+1], records[at]
			return records
		},
		"lost": func(records []modelRecord, at int) []modelRecord {
			return slices.Delete(records, at, at+1)
		},
		"doubled": func(records []modelRecord, at int) []modelRecord {
			return slices.Insert(records, at, records[at])
		},
		"altered": func(records []modelRecord, at int) []modelRecord {
			encoded := bytes.Clone(records[at].encoded)
			encoded[len(encoded)-1] ^= 1
			records[at].encoded = encoded
			return records
		},
		"relabelled": func(records []modelRecord, at int) []modelRecord {
			records[at].batch++
			return records
		},
	}
	want := writerTallies(t, batches)
	for name, damage := range damages {
		for _, targetBytes := range []int{0, 35, 1000} {
			for at := range 29 {
				chunks := plainChunks(damage(plainSort(t, batches), at), targetBytes)
				got, err := verify(chunks, len(batches))
				require.False(t, err == nil && slices.Equal(want, got), "record %d %s", at, name)
			}
		}
	}
}

func TestVerifierNamesTheCause(t *testing.T) {
	cases := map[string]error{
		"\x00":                               ErrMalformed,
		"\x00\x00":                           ErrMalformed,
		"\x00\x00\x05\x00a":                  ErrMalformed,
		"\x01\x00\x00\x00":                   ErrMalformed,
		"\x00\x00\x01\x00b\x00\x00\x01\x00a": ErrOrder,
	}
	for chunk, want := range cases {
		_, err := verify([]Chunk{{Data: []byte(chunk)}}, 1)
		require.ErrorIs(t, err, want, "%x", chunk)
	}
}

func TestVerifierResetForgetsTheRun(t *testing.T) {
	var verifier Verifier
	verifier.Reset(2)
	require.NoError(t, verifier.Check([]byte("\x01\x00\x01\x00z\x00\x00\x02\x00zz\x01\x00\x02\x00zz")))
	verifier.Reset(1)
	require.NoError(t, verifier.Check([]byte{0, 0, 0, 0}))
	require.Equal(t, []Tally{{1, RecordDigest([]byte{0, 0})}}, verifier.Tallies())
}

func FuzzVerifier(f *testing.F) {
	f.Add([]byte("\x00\x00\x01\x00a\x01\x00\x01\x01bv"))
	f.Add([]byte("\xff\xff\x00\x00"))
	f.Fuzz(func(t *testing.T, chunk []byte) {
		if _, err := verify([]Chunk{{Data: chunk}}, 4); err != nil {
			return
		}
		var lastKey []byte
		for len(chunk) > 0 {
			_, key, _, size, err := ParseChunkRecord(chunk)
			require.NoError(t, err)
			require.LessOrEqual(t, bytes.Compare(lastKey, key), 0)
			lastKey = key
			chunk = chunk[size:]
		}
	})
}
