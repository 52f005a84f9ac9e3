package store

import (
	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/protocol"
)

// intake takes a frame's data into a buffer as it arrives, and checks each batch on the way.
type intake struct {
	codec   protocol.Codec
	data    bufferpool.Buffer
	request protocol.Push
	// start, offset and end are places in data.
	start, offset, end int

	// The batch whose payload is arriving.
	batch      protocol.Batch
	nextBatch  int
	batchEnd   int
	checksum   protocol.Checksum
	firstError error
}

// expect prepares for the request's data, which goes to start.
func (i *intake) expect(start, dataBytes int) {
	i.start = start
	i.offset = start
	i.end = start + dataBytes
	i.firstError = nil
	i.nextBatch = 0
	i.batchEnd = start
	i.startBatch()
}

// Missing is the bytes of data that have yet to arrive.
func (i *intake) Missing() int {
	return i.end - i.offset
}

// Room returns a piece of the memory for the missing data, starting so many bytes into it.
func (i *intake) Room(skipped int) []byte {
	return i.data.Piece(i.offset+skipped, i.Missing()-skipped)
}

// Filled checksums the next bytes of data, while they are still in the processor's cache.
func (i *intake) Filled(bytes int) {
	for {
		for i.offset == i.batchEnd && i.nextBatch <= i.request.Len() {
			if err := i.batch.CheckSum(i.checksum); err != nil && i.firstError == nil {
				i.firstError = err
			}
			i.startBatch()
		}
		if bytes == 0 {
			return
		}
		piece := i.data.Piece(i.offset, min(bytes, i.batchEnd-i.offset))
		i.checksum = i.checksum.Add(piece)
		i.offset += len(piece)
		bytes -= len(piece)
	}
}

func (i *intake) startBatch() {
	if i.nextBatch < i.request.Len() {
		i.batch = i.request.Batch(i.nextBatch)
		i.batchEnd += int(i.batch.StoredBytes)
		i.checksum = i.codec.IdentityChecksum(&i.batch)
	}
	i.nextBatch++
}
