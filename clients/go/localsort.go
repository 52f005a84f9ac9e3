package client

import (
	"errors"
	"fmt"
	"io"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/sortengine"
)

// localSortBytes is the scratch space for sorting raw batches. It holds any one batch.
const localSortBytes = 32 << 20

// localSort sorts the batches that workers left raw, one block at a time. All blocks but the last go
// to the overflow file.
type localSort struct {
	raw      *Reader
	overflow *overflow
	sorter   *sortengine.Sorter
	scratch  []byte
	// blockEnd is where in the raw reader's order the current block ends.
	blockEnd int
	spanning []byte
	runs     []runOpener
}

// sortRawBatches reads all raw batches, and returns them as sorted runs.
func sortRawBatches(raw *Reader, overflow *overflow) ([]runOpener, error) {
	s := &localSort{raw: raw, overflow: overflow}
	for raw.delivered < len(raw.order) {
		if raw.delivered == s.blockEnd {
			if err := s.startBlock(); err != nil {
				return nil, err
			}
		}
		batch, err := raw.Next()
		if err != nil {
			return nil, err
		}
		described := raw.entry(raw.delivered - 1)
		if described.Flags&protocol.FlagKeyed != 0 && !matchesDigest(batch, described.Digest) {
			// The damage came before the checksum, so no later try can read this copy either.
			raw.locator.shuffle.client.damage.add(described.place)
			return nil, raw.locator.explain(fmt.Errorf("the records of %s do not match its digest", described))
		}
		if err := s.add(batch, described.Flags); err != nil {
			return nil, fmt.Errorf("%s: %w", described, err)
		}
	}
	if s.sorter != nil {
		s.runs = append(s.runs, func(int) sortengine.Source { return s.sortBlock() })
	}
	return s.runs, nil
}

func matchesDigest(batch Batch, digest uint32) bool {
	var tally sortengine.Tally
	for rest := batch.Data; len(rest) > 0; {
		_, _, size, err := sortengine.ParseRecord(rest)
		if err != nil {
			return false
		}
		tally.Add(rest[:size])
		rest = rest[size:]
	}
	return tally == sortengine.Tally{Records: batch.Records, Digest: digest}
}

// startBlock sets the last block aside, and makes one for as many of the next batches as fit.
func (s *localSort) startBlock() error {
	if s.sorter == nil {
		s.sorter = new(sortengine.Sorter)
	} else if err := s.setAside(s.sortBlock()); err != nil {
		return err
	}
	rawBytes, records := 0, 0
	for first := s.blockEnd; s.blockEnd < min(len(s.raw.order), first+sortengine.MaxBatches); s.blockEnd++ {
		next := s.raw.entry(s.blockEnd)
		// A batch that declares more records than it can hold fails when it is added.
		moreBytes, moreRecords := int(next.RawBytes), int(min(next.Records, next.RawBytes))
		if sortengine.ScratchBytes(rawBytes+moreBytes, records+moreRecords) > localSortBytes {
			break
		}
		rawBytes += moreBytes
		records += moreRecords
	}
	if needed := sortengine.ScratchBytes(rawBytes, records); needed > len(s.scratch) {
		s.scratch = make([]byte, needed)
	}
	return s.sorter.Reset(s.scratch, rawBytes, records)
}

func (s *localSort) add(batch Batch, flags protocol.Flags) error {
	if batch.Continued || s.spanning != nil {
		return s.addSpanning(batch)
	}
	if flags&protocol.FlagKeyed == 0 {
		return errors.New("it has plain records: read it with a Reader")
	}
	room, err := s.sorter.Reserve(len(batch.Data))
	if err != nil {
		return err
	}
	copy(room, batch.Data)
	return s.sorter.Add(batch.Records)
}

// addSpanning collects a record that is too large for a block. It becomes a run by itself.
func (s *localSort) addSpanning(batch Batch) error {
	s.spanning = append(s.spanning, batch.Data...)
	if batch.Continued {
		return nil
	}
	record := s.spanning
	s.spanning = nil
	_, _, size, err := sortengine.ParseRecord(record)
	if err != nil {
		return err
	}
	if size != len(record) || batch.Records != 1 {
		return errors.New("a keyed record that spans batches does not have them to itself")
	}
	run, err := s.overflow.writeRecord(record)
	s.runs = append(s.runs, run)
	return err
}

func (s *localSort) setAside(block sortengine.Source) error {
	run, err := s.overflow.write(block)
	s.runs = append(s.runs, run)
	return err
}

func (s *localSort) sortBlock() sortengine.Source {
	s.sorter.Sort()
	return &blockSource{sorter: s.sorter}
}

// blockSource returns the records of a sorted block.
type blockSource struct {
	sorter      *sortengine.Sorter
	chunk, rest []byte
}

func (b *blockSource) Next() (key, value []byte, err error) {
	if len(b.rest) == 0 {
		chunk, ok := b.sorter.NextChunk(b.chunk, batchBytes)
		if !ok {
			return nil, nil, io.EOF
		}
		b.chunk, b.rest = chunk.Data, chunk.Data
	}
	_, key, value, size, err := sortengine.ParseChunkRecord(b.rest)
	b.rest = b.rest[size:]
	return key, value, err
}
