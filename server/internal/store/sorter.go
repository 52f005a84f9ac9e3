package store

import (
	"fmt"

	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/sortengine"
)

// chunkBytes is what a reader must hold of each run that it merges, and the least that it can skip.
const chunkBytes = 64 << 10

// sorter turns one raw run at a time into a sorted one, within its part of the sort reserve.
type sorter struct {
	engine   sortengine.Sorter
	verifier sortengine.Verifier
	codec    protocol.Codec
	scratch  []byte
	// chunk and payload hold one of each, before and after compression.
	chunk, payload []byte

	batches []protocol.Batch
	chunks  []protocol.Chunk
	extents []extent
	table   []byte
}

type sortJob struct {
	source   *memory
	number   int
	table    protocol.Table
	size     runSize
	compress bool
}

func newSorter(pool *bufferpool.Pool, limits sortLimits) *sorter {
	return &sorter{
		scratch: pool.Reserve(limits.scratchBytes),
		chunk:   pool.Reserve(sorterBufferBytes),
		payload: pool.Reserve(sorterBufferBytes),
	}
}

// sort puts the sorted run in the source's successor, but only if it has the records that the
// writers sent: joins and LIMIT stop early, so readers cannot be left to find out at the run's end.
func (s *sorter) sort(job sortJob) error {
	if err := s.load(job); err != nil {
		return err
	}
	s.engine.Sort()
	if err := s.writeChunks(job); err != nil {
		return err
	}
	for index, tally := range s.verifier.Tallies() {
		if batch := &s.batches[index]; tally != (sortengine.Tally{Records: int(batch.Records), Digest: batch.Digest}) {
			return fmt.Errorf("the records of %s do not match its digest", batch)
		}
	}
	s.table = protocol.AppendTable(s.table[:0], job.source.seed, job.table.Run(), s.batches, s.chunks)
	successor, address, err := job.source.reserveInSuccessor(placedRunBytes(len(s.table), len(s.extents)))
	if err == nil {
		successor.placeRun(job.number, address, s.table, s.extents)
	}
	return err
}

// load decompresses the batches into the engine's block.
func (s *sorter) load(job sortJob) error {
	if err := s.engine.Reset(s.scratch, job.size.rawBytes, job.size.records); err != nil {
		return err
	}
	s.batches = s.batches[:0]
	offset := len(job.table)
	for index := range job.table.Len() {
		s.batches = append(s.batches, job.table.Batch(index))
		batch := &s.batches[index]
		if err := s.loadBatch(job, batch, offset); err != nil {
			return fmt.Errorf("%s: %w", batch, err)
		}
		offset += int(batch.StoredBytes)
	}
	return nil
}

func (s *sorter) loadBatch(job sortJob, batch *protocol.Batch, offset int) error {
	room, err := s.engine.Reserve(int(batch.RawBytes))
	if err != nil {
		return err
	}
	if batch.StoredBytes == batch.RawBytes {
		job.source.read(job.number, offset, room)
	} else {
		payload := s.payload[:batch.StoredBytes]
		job.source.read(job.number, offset, payload)
		if err := protocol.Decompress(room, payload); err != nil {
			return err
		}
	}
	return s.engine.Add(int(batch.Records))
}

// writeChunks gathers, verifies and stores each chunk while it is in the processor's cache.
func (s *sorter) writeChunks(job sortJob) error {
	// Two chunks in a row have more than the target, so this keeps their number within the limit.
	targetBytes := max(chunkBytes, job.size.sortedBytes()/(protocol.MaxRunChunks/2-1)+1)
	s.verifier.Reset(len(s.batches))
	s.chunks = s.chunks[:0]
	s.extents = s.extents[:0]
	var storedBytes uint32
	for {
		chunk, ok := s.engine.NextChunk(s.chunk, targetBytes)
		if !ok {
			return nil
		}
		if err := s.verifier.Check(chunk.Data); err != nil {
			return err
		}
		payload := chunk.Data
		if job.compress {
			if compressed := s.codec.Compress(s.payload, chunk.Data); compressed != nil {
				payload = compressed
			}
		}
		successor, address, err := job.source.reserveInSuccessor(len(payload))
		if err != nil {
			return err
		}
		successor.buffer.CopyIn(address, payload)
		storedBytes += uint32(len(payload))
		s.extents = append(s.extents, extent{address: uint32(address), endInRun: storedBytes})
		s.chunks = append(s.chunks, protocol.Chunk{
			StoredBytes:  uint32(len(payload)),
			RawBytes:     uint32(len(chunk.Data)),
			Records:      uint32(chunk.Records),
			LowestBatch:  uint16(chunk.LowestBatch),
			HighestBatch: uint16(chunk.HighestBatch),
			Checksum:     protocol.ChecksumOf(payload),
		})
	}
}
