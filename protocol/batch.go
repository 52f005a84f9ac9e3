package protocol

import (
	"fmt"
	"slices"

	"github.com/pierrec/lz4/v4"
)

// Flags describe a batch's place in its stream.
type Flags uint32

// The flags of PROTOCOL.md.
const (
	// FlagLast marks a stream's final batch.
	FlagLast Flags = 1 << iota
	// FlagContinued marks a batch that ends inside a record.
	FlagContinued
	// FlagKeyed marks a batch of whole keyed records, which a worker may sort.
	FlagKeyed
)

const (
	descriptionBytes = 28
	// checksummedBytes is the part of a description that its checksum covers.
	checksummedBytes = descriptionBytes - 4
)

// Batch is a batch's identity and the description of its payload.
type Batch struct {
	Attempt     uint64
	Map         uint32
	Partition   uint32
	Sequence    uint32
	Records     uint32
	StoredBytes uint32
	RawBytes    uint32
	Flags       Flags
	// Digest is the sum of the checksums of a keyed batch's records, which a sort does not change.
	Digest   uint32
	Checksum Checksum
}

func (b *Batch) String() string {
	return fmt.Sprintf("batch %d of attempt %d (map %d) in partition %d",
		b.Sequence, b.Attempt, b.Map, b.Partition)
}

func (b *Batch) appendDescription(buffer []byte) []byte {
	buffer = le.AppendUint32(buffer, b.Sequence)
	buffer = le.AppendUint32(buffer, b.Records)
	buffer = le.AppendUint32(buffer, b.StoredBytes)
	buffer = le.AppendUint32(buffer, b.RawBytes)
	buffer = le.AppendUint32(buffer, uint32(b.Flags))
	buffer = le.AppendUint32(buffer, b.Digest)
	return le.AppendUint32(buffer, uint32(b.Checksum))
}

func (b *Batch) parseDescription(encoded []byte) {
	encoded = encoded[:descriptionBytes]
	b.Sequence = le.Uint32(encoded)
	b.Records = le.Uint32(encoded[4:])
	b.StoredBytes = le.Uint32(encoded[8:])
	b.RawBytes = le.Uint32(encoded[12:])
	b.Flags = Flags(le.Uint32(encoded[16:]))
	b.Digest = le.Uint32(encoded[20:])
	b.Checksum = Checksum(le.Uint32(encoded[checksummedBytes:]))
}

// check holds a decoded batch against the limits, so that its sizes are safe to allocate.
func (b *Batch) check() error {
	var problem string
	switch {
	case b.Partition >= MaxPartitions:
		problem = fmt.Sprintf("the limit is %d partitions", MaxPartitions)
	case b.RawBytes > MaxBatchBytes:
		problem = fmt.Sprintf("it has %d raw bytes; the limit is %d", b.RawBytes, MaxBatchBytes)
	case b.StoredBytes > b.RawBytes:
		problem = fmt.Sprintf("it stores %d bytes for %d raw bytes", b.StoredBytes, b.RawBytes)
	case b.Flags&^(FlagLast|FlagKeyed) != 0 && b.Flags != FlagContinued:
		problem = fmt.Sprintf("its flags %#x are undefined", uint32(b.Flags))
	default:
		return nil
	}
	return malformed("%s: %s", b.String(), problem)
}

// Codec checksums, compresses and opens the batches of one shuffle. It keeps its scratch space, so
// it allocates nothing for a batch, and is not safe for concurrent use.
type Codec struct {
	// Seed is the shuffle's [Scope.Seed].
	Seed       Checksum
	identity   [16 + descriptionBytes]byte
	compressor *lz4.Compressor
}

// IdentityChecksum is the checksum of all that comes before a batch's payload.
func (c *Codec) IdentityChecksum(batch *Batch) Checksum {
	identity := le.AppendUint64(c.identity[:0], batch.Attempt)
	identity = le.AppendUint32(identity, batch.Map)
	identity = le.AppendUint32(identity, batch.Partition)
	identity = batch.appendDescription(identity)
	return c.Seed.Add(identity[:16+checksummedBytes])
}

// Compress writes raw as an LZ4 block at the start of room, which is at least as long as raw. It
// returns nil if that would not shrink it.
func (c *Codec) Compress(room, raw []byte) []byte {
	if len(raw) == 0 {
		return nil
	}
	if c.compressor == nil {
		c.compressor = new(lz4.Compressor)
	}
	// The compressor gives up, with a length of 0 or an error, when the output does not fit.
	length, err := c.compressor.CompressBlock(raw, room[:len(raw)-1])
	if length == 0 || err != nil {
		return nil
	}
	return room[:length]
}

// Seal completes batch with the sizes and the checksum of its payload.
func (c *Codec) Seal(batch *Batch, payload []byte, rawBytes int) {
	batch.StoredBytes = uint32(len(payload))
	batch.RawBytes = uint32(rawBytes)
	batch.Checksum = c.IdentityChecksum(batch).Add(payload)
}

// Verify holds a payload against its batch's checksum.
func (c *Codec) Verify(batch *Batch, payload []byte) error {
	return batch.CheckSum(c.IdentityChecksum(batch).Add(payload))
}

// CheckSum compares the batch's checksum with one that was computed in pieces.
func (b *Batch) CheckSum(computed Checksum) error {
	if computed != b.Checksum {
		return corrupt("bad checksum on %s", b.String())
	}
	return nil
}

// Decompress fills raw from an LZ4 block, which must have exactly that length.
func Decompress(raw, payload []byte) error {
	// The capacity is cut too, since the decoder may use it.
	length, err := lz4.UncompressBlock(payload, slices.Clip(raw))
	if err != nil || length != len(raw) {
		return malformed("an LZ4 block does not decompress to its declared %d bytes", len(raw))
	}
	return nil
}
