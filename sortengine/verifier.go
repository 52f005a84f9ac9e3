package sortengine

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
)

// Verifier checks one run's chunks from their bytes alone. It proves the
// order itself; its caller proves that nothing was lost, doubled or altered by
// holding Tallies against the writers'. The zero value is ready for Reset.
type Verifier struct {
	tallies   []Tally
	lastKey   []byte // a copy, since the caller reuses the chunk's buffer
	lastBatch int
}

// Reset starts a run of the given number of batches.
func (v *Verifier) Reset(batches int) {
	v.tallies = slices.Grow(v.tallies[:0], batches)[:batches]
	clear(v.tallies)
	v.lastKey = v.lastKey[:0]
	v.lastBatch = 0
}

// Check takes the run's next chunk. Keys must not fall, within the chunk or
// from the one before, and equal keys must be in batch order. After an error,
// which wraps [ErrMalformed] or [ErrOrder], only Reset is of use.
func (v *Verifier) Check(chunk []byte) error {
	lastKey := v.lastKey
	lastBatch := v.lastBatch
	for rest := chunk; len(rest) > 0; {
		if len(rest) < BatchIndexBytes {
			return chunkError(chunk, rest, errShortBatchIndex)
		}
		batch := int(binary.LittleEndian.Uint16(rest))
		if batch >= len(v.tallies) {
			return chunkError(chunk, rest, fmt.Errorf("%w: batch index %d in a run of %d batches",
				ErrMalformed, batch, len(v.tallies)))
		}
		record := rest[BatchIndexBytes:]
		shape, ok := shortLayout(record)
		if !ok {
			var err error
			shape, err = parseLayout(record)
			if err != nil {
				return chunkError(chunk, rest, err)
			}
		}
		key := record[shape.keyStart:shape.keyEnd]
		// The keys outweigh any two batch indexes, which saves a branch on equal keys.
		if bytes.Compare(key, lastKey)<<(8*BatchIndexBytes)+batch-lastBatch < 0 {
			return chunkError(chunk, rest, ErrOrder)
		}
		v.tallies[batch].Add(record[:shape.size])
		lastKey = key
		lastBatch = batch
		rest = record[shape.size:]
	}
	v.lastKey = append(v.lastKey[:0], lastKey...)
	v.lastBatch = lastBatch
	return nil
}

// Tallies returns what the chunks so far hold of each batch, by batch index.
// The slice is valid until Reset.
func (v *Verifier) Tallies() []Tally {
	return v.tallies
}

func chunkError(chunk, rest []byte, cause error) error {
	return fmt.Errorf("byte %d of the chunk: %w", len(chunk)-len(rest), cause)
}
