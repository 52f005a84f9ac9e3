package sortengine

import (
	"fmt"
	"hash/crc32"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Tally sums up a set of records, whatever their order.
type Tally struct {
	Records int
	// Digest is the sum of the records' [RecordDigest], modulo 2^32.
	Digest uint32
}

// Add counts one record, given its whole encoding.
func (t *Tally) Add(encoded []byte) {
	t.Records++
	t.Digest += RecordDigest(encoded)
}

// TallyBatch counts and digests a batch. Its error wraps [ErrMalformed].
func TallyBatch(batch []byte) (Tally, error) {
	var tally Tally
	for rest := batch; len(rest) > 0; {
		shape, ok := shortLayout(rest)
		if !ok {
			var err error
			shape, err = parseLayout(rest)
			if err != nil {
				return Tally{}, recordError(tally.Records, len(batch)-len(rest), err)
			}
		}
		tally.Add(rest[:shape.size])
		rest = rest[shape.size:]
	}
	return tally, nil
}

// RecordDigest returns the CRC-32C of a record's whole encoding.
func RecordDigest(encoded []byte) uint32 {
	return checksum(encoded)
}

func recordError(record, offset int, cause error) error {
	return fmt.Errorf("record %d at byte %d: %w", record, offset, cause)
}
