//go:build !amd64 || purego

package sortengine

import (
	"hash/crc32"
	"runtime"
)

func checksum(data []byte) uint32 {
	return crc32.Checksum(data, castagnoli)
}

// prefetch reads both ends of the first span bytes of each entry's record.
// The loads do not depend on each other, so their cache misses overlap.
func prefetch(block []byte, entries []entry, span int) {
	var sum byte
	for _, each := range entries {
		sum += block[each.offset()]
		sum += block[min(each.offset()+span, len(block))-1]
	}
	runtime.KeepAlive(sum)
}
