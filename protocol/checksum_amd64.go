//go:build !purego

package protocol

import (
	"hash/crc32"

	"golang.org/x/sys/cpu"
)

// The standard library reads three streams at once, which defeats the processor's prefetcher: on
// bytes that are not in cache it is half of a push's cost. This reads them in order. See
// BenchmarkChecksum.

const (
	strideBytes    = 256
	minFoldedBytes = 4 * strideBytes
)

var (
	canFold = cpu.X86.HasAVX512F && cpu.X86.HasAVX512VPCLMULQDQ
	// Multiplying by these moves the halves of 16 bytes one stride further on, modulo the polynomial.
	foldFactors = [2]uint64{powerOfX(8*strideBytes + 31), powerOfX(8*strideBytes - 33)}
)

// powerOfX is x^n modulo the polynomial, with the bits reversed as in the checksum.
func powerOfX(n int) uint64 {
	power := uint64(1 << 31)
	for range n {
		power = power>>1 ^ power&1*crc32.Castagnoli
	}
	return power
}

// addFolded adds the whole strides at the start of more, if that pays, and returns the rest.
func (c Checksum) addFolded(more []byte) (Checksum, []byte) {
	if !canFold || len(more) < minFoldedBytes {
		return c, more
	}
	strides := len(more) / strideBytes
	return Checksum(^fold(^uint32(c), &more[0], strides, &foldFactors)), more[strides*strideBytes:]
}

// fold reduces two or more strides to one with the same checksum, and returns that.
//
//go:noescape
func fold(state uint32, data *byte, strides int, factors *[2]uint64) uint32
