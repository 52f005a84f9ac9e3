package sortengine

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

// goldenFile is testdata/records.json, which the JVM client reads too.
type goldenFile struct {
	Cases []struct {
		Name    string
		Batches []goldenBatch
		Chunk   hexBytes
	}
	Malformed []struct {
		Name  string
		Batch hexBytes
	}
}

type goldenBatch struct {
	Records []struct {
		Key   hexBytes
		Value hexBytes
	}
	Batch  hexBytes
	Digest uint32
}

func (g goldenBatch) require(t *testing.T) testBatch {
	t.Helper()
	var encoded hexBytes
	for _, record := range g.Records {
		encoded = AppendRecord(encoded, record.Key, record.Value)
	}
	require.Equal(t, g.Batch, encoded)
	tally, err := TallyBatch(g.Batch)
	require.NoError(t, err)
	require.Equal(t, Tally{len(g.Records), g.Digest}, tally)
	return testBatch{g.Batch, len(g.Records)}
}

func TestGoldenRecords(t *testing.T) {
	text, err := os.ReadFile("testdata/records.json")
	require.NoError(t, err)
	var golden goldenFile
	require.NoError(t, json.Unmarshal(text, &golden))
	require.NotEmpty(t, golden.Cases)
	require.NotEmpty(t, golden.Malformed)
	for _, each := range golden.Cases {
		t.Run(each.Name, func(t *testing.T) {
			var batches []testBatch
			for _, batch := range each.Batches {
				batches = append(batches, batch.require(t))
			}
			chunks := sortBatches(t, new(Sorter), batches, MaxChunkBytes)
			require.Len(t, chunks, 1)
			require.Equal(t, each.Chunk, hexBytes(chunks[0].Data))
		})
	}
	for _, each := range golden.Malformed {
		_, err := TallyBatch(each.Batch)
		require.ErrorIs(t, err, ErrMalformed, each.Name)
	}
}
