package sortengine

import "encoding/binary"

const (
	// maxPrefetchBytes is enough of a record for the hardware to fetch the rest.
	maxPrefetchBytes = 256
	// gatherStep is how many records are copied between prefetches.
	gatherStep = 16
	// gatherLead is how many records the prefetches run ahead of the copies.
	gatherLead = 48
)

// Chunk is a piece of sorted output: whole records, each after its batch index.
type Chunk struct {
	Data         []byte
	Records      int
	LowestBatch  int
	HighestBatch int
}

// NextChunk copies the next records into buffer, as many as fit targetBytes.
// A record that is larger gets a chunk of its own. It returns false after the
// last chunk.
//
// Like append, it uses the buffer's capacity and allocates if that is too
// small, so pass the previous chunk's Data. A capacity of [MaxChunkBytes] is
// always enough for a target no larger than that.
func (s *Sorter) NextChunk(buffer []byte, targetBytes int) (Chunk, bool) {
	s.expect("NextChunk", s.phase == sorted)
	if s.gathered == len(s.entries) {
		return Chunk{Data: buffer[:0]}, false
	}
	firstBytes := BatchIndexBytes + trustedLayout(s.block[s.entries[s.gathered].offset():]).size
	outputBytes := s.usedBytes + BatchIndexBytes*len(s.entries)
	limit := max(firstBytes, min(targetBytes, outputBytes))
	if cap(buffer) < limit {
		buffer = make([]byte, limit)
	}
	chunk := Chunk{Data: buffer[:0], LowestBatch: MaxBatches}
	span := min(s.usedBytes/len(s.entries), maxPrefetchBytes)
	for full := false; !full && s.gathered < len(s.entries); {
		lead := min(s.gathered+gatherLead, len(s.entries))
		prefetch(s.block, s.entries[s.prefetched:lead], span)
		s.prefetched = lead
		step := s.entries[s.gathered:min(s.gathered+gatherStep, len(s.entries))]
		copied := s.copyRecords(&chunk, step, limit)
		s.gathered += copied
		chunk.Records += copied
		full = copied < len(step)
	}
	return chunk, true
}

// copyRecords appends records until the chunk would pass limit, and returns
// how many it took.
func (s *Sorter) copyRecords(chunk *Chunk, entries []entry, limit int) int {
	data := chunk.Data[:limit]
	used := len(chunk.Data)
	copied := len(entries)
	for index, each := range entries {
		record := s.block[each.offset():]
		shape, ok := shortLayout(record)
		if !ok {
			shape = trustedLayout(record)
		}
		end := used + BatchIndexBytes + shape.size
		if end > limit {
			copied = index
			break
		}
		batch := s.batches.batchAt(each.offset())
		chunk.LowestBatch = min(chunk.LowestBatch, batch)
		chunk.HighestBatch = max(chunk.HighestBatch, batch)
		binary.LittleEndian.PutUint16(data[used:], uint16(batch))
		copy(data[used+BatchIndexBytes:end], record)
		used = end
	}
	chunk.Data = data[:used]
	return copied
}
