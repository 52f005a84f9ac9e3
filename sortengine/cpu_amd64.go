//go:build !purego

package sortengine

import (
	"hash/crc32"

	"golang.org/x/sys/cpu"
)

// shortChecksumBytes is about where the standard library's three interleaved
// streams make up for its cost per call. See BenchmarkRecordDigest.
const shortChecksumBytes = 384

func checksum(data []byte) uint32 {
	if len(data) < shortChecksumBytes && cpu.X86.HasSSE42 {
		return shortChecksum(data)
	}
	return crc32.Checksum(data, castagnoli)
}

//go:noescape
func shortChecksum(data []byte) uint32

// prefetch starts loading the first span bytes of each entry's record, so that
// their cache misses overlap. The span is at least 1. See BenchmarkSort.
//
//go:noescape
func prefetch(block []byte, entries []entry, span int)
