package store

import (
	"maps"
	"sync"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	// A partition is oversized past this share of the memory, or past maxPartitionBytes.
	oversizedShare    = 4
	maxPartitionBytes = 1 << 30
	// uncountedShare of that may come first, so that small shuffles keep no counts.
	uncountedShare = 8
	// maxCountedPartitions bounds the heap that the counts of one shuffle take.
	maxCountedPartitions = 1 << 14
)

// partitionSizes finds the partitions of a shuffle that writers should spread over all workers.
type partitionSizes struct {
	mutex      sync.Mutex
	totalBytes int
	bytes      map[uint32]int
}

// add counts a push, and appends its oversized partitions. One may come more than once.
func (p *partitionSizes) add(oversized []uint32, push protocol.Push, dataBytes, limitBytes int) []uint32 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.totalBytes += dataBytes; p.totalBytes < limitBytes/uncountedShare {
		return oversized
	}
	if p.bytes == nil {
		p.bytes = make(map[uint32]int)
	}
	for index := range push.Len() {
		batch := push.Batch(index)
		bytes := p.bytes[batch.Partition] + int(batch.StoredBytes)
		p.bytes[batch.Partition] = bytes
		if bytes > limitBytes && (len(oversized) == 0 || oversized[len(oversized)-1] != batch.Partition) {
			oversized = append(oversized, batch.Partition)
		}
	}
	if len(p.bytes) > maxCountedPartitions {
		p.forgetSmall()
	}
	return oversized
}

// forgetSmall drops at least half of the counts. A partition that is on its way to the limit stands out
// from so many others, and keeps its count.
func (p *partitionSizes) forgetSmall() {
	totalBytes := 0
	for _, bytes := range p.bytes {
		totalBytes += bytes
	}
	smallBytes := 2 * totalBytes / len(p.bytes)
	maps.DeleteFunc(p.bytes, func(_ uint32, bytes int) bool { return bytes <= smallBytes })
}
