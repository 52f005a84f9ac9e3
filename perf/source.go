package perf

import "math/rand/v2"

// sourceBytes is more than a processor's caches hold.
const sourceBytes = 64 << 20

// source is the bytes that are sent, over and over.
type source []byte

// newSource is random, but for repeats that let LZ4 about halve it.
func newSource() source {
	bytes := make([]byte, sourceBytes)
	// ChaCha8's Read never fails.
	_, _ = rand.NewChaCha8([32]byte{}).Read(bytes)
	const record, repeated = 64, 36
	for start := record; start < len(bytes); start += record {
		copy(bytes[start:start+repeated], bytes)
	}
	return bytes
}

// piece returns the source's bytes for a numbered write.
func (s source) piece(number, bytes int) []byte {
	return s[number%(len(s)/bytes)*bytes:][:bytes]
}
