package protocol

import (
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func randomBytes(count int) []byte {
	bytes := make([]byte, count)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(bytes)
	return bytes
}

func TestChecksumEqualsTheStandardLibrarysAtEveryLengthAndAlignment(t *testing.T) {
	bytes := randomBytes(1 << 20)
	for length := range 3000 {
		piece, seed := bytes[length%67:][:length], uint32(length)*2654435761
		require.EqualValues(t, crc32.Update(seed, castagnoli, piece), Checksum(seed).Add(piece), "length %d", length)
	}
	require.EqualValues(t, crc32.Checksum(bytes, castagnoli), ChecksumOf(bytes))
}

func BenchmarkChecksum(b *testing.B) {
	const pieceBytes = 64 << 10
	for place, span := range map[string]int{"cached": pieceBytes, "memory": 256 << 20} {
		bytes := randomBytes(span)
		for name, checksum := range map[string]func([]byte){
			"ours":     func(piece []byte) { ChecksumOf(piece) },
			"standard": func(piece []byte) { crc32.Checksum(piece, castagnoli) },
		} {
			b.Run(place+"/"+name, func(b *testing.B) {
				b.SetBytes(pieceBytes)
				for offset := 0; b.Loop(); offset = (offset + pieceBytes) % span {
					checksum(bytes[offset:][:pieceBytes])
				}
			})
		}
	}
}
