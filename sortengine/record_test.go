package sortengine

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/stretchr/testify/require"
)

var malformedRecords = map[string]string{
	"":                         "key length is cut short",
	"\x80":                     "key length is cut short",
	"\x00":                     "value length is cut short",
	"\x80\x00\x00":             "key length is not minimally encoded",
	"\x00\x81\x00v":            "value length is not minimally encoded",
	"\x80\x80\x80\x80\x08\x00": "key length is 2^31 or more",
	"\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01": "value length is 2^31 or more",
	"\xff\xff\xff\xff\x07\xff\xff\xff\xff\x07":         "overrun",
	"\x01\x01k": "overrun",
}

func TestRecordRoundTrip(t *testing.T) {
	sizes := []int{0, 1, 127, 128, 16383, 16384}
	for _, keyBytes := range sizes {
		for _, valueBytes := range sizes {
			want := pair{bytes.Repeat([]byte("k"), keyBytes), bytes.Repeat([]byte("v"), valueBytes)}
			encoded := AppendRecord(nil, want.key, want.value)
			key, value, size, err := ParseRecord(append(encoded, "next"...))
			require.NoError(t, err)
			require.Equal(t, want, pair{key, value})
			require.Len(t, encoded, size)
			_, _, _, err = ParseRecord(encoded[:size-1])
			require.ErrorIs(t, err, ErrMalformed)
		}
	}
}

func TestParseRecordNamesTheCause(t *testing.T) {
	for data, cause := range malformedRecords {
		_, _, _, err := ParseRecord([]byte(data))
		require.ErrorIs(t, err, ErrMalformed)
		require.ErrorContains(t, err, cause)
	}
}

func TestRecordDigestIsCRC32C(t *testing.T) {
	require.Equal(t, uint32(0xe3069283), RecordDigest([]byte("123456789")))
	data := randomKeys(1000)(seeded(1), 0)(nil)
	for size := range 900 {
		record := data[size%9:][:size]
		require.Equal(t, crc32.Checksum(record, castagnoli), RecordDigest(record), "%d bytes", size)
	}
}

// FuzzParseRecord checks that each record has exactly one encoding, which the
// digest depends on.
func FuzzParseRecord(f *testing.F) {
	for data := range malformedRecords {
		f.Add([]byte(data))
	}
	f.Add(AppendRecord(nil, []byte("key"), make([]byte, 200)))
	f.Fuzz(func(t *testing.T, data []byte) {
		key, value, size, err := ParseRecord(data)
		if err != nil {
			require.ErrorIs(t, err, ErrMalformed)
			return
		}
		require.Equal(t, data[:size], AppendRecord(nil, key, value))
	})
}

func FuzzParseChunkRecord(f *testing.F) {
	f.Add([]byte{1})
	f.Add([]byte{1, 2, 0x80})
	f.Add(AppendRecord([]byte{1, 2}, []byte("key"), []byte("value")))
	f.Fuzz(func(t *testing.T, data []byte) {
		batch, key, value, size, err := ParseChunkRecord(data)
		if err != nil {
			require.ErrorIs(t, err, ErrMalformed)
			return
		}
		index := binary.LittleEndian.AppendUint16(nil, uint16(batch))
		require.Equal(t, data[:size], AppendRecord(index, key, value))
	})
}
