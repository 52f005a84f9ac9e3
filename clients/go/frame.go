package client

import (
	"sync"

	"github.com/shuttle-rss/shuttle/protocol"
)

// frameBytes is the data at which a push is sent, when there are few workers.
const frameBytes = 1 << 20

// frame is a push. It keeps its bytes until enough workers have acknowledged them.
type frame struct {
	// head is the frame's header and meta.
	head []byte
	// payloads point into copies, or into the memory of a caller of WriteBatch.
	payloads  [][]byte
	copies    []byte
	dataBytes int
	batches   int
	records   int

	// deliveries has one for each replica, in deliveryRoom.
	deliveries   []delivery
	deliveryRoom [MaxReplicas]delivery
}

var frames = sync.Pool{New: func() any { return new(frame) }}

func newFrame(header protocol.PushHeader) *frame {
	f := frames.Get().(*frame)
	*f = frame{
		head:     header.Append(protocol.BeginFrame(f.head[:0])),
		payloads: f.payloads[:0],
		copies:   f.copies[:0],
	}
	return f
}

func (f *frame) recycle() {
	clear(f.payloads)
	frames.Put(f)
}

// room returns memory for the next payload. Earlier payloads never move.
func (f *frame) room(bytes int) []byte {
	if cap(f.copies)-len(f.copies) < bytes {
		f.copies = make([]byte, 0, max(2*cap(f.copies), bytes))
	}
	return f.copies[len(f.copies):][:bytes]
}

// keep says that the payload at the start of the last room is in use.
func (f *frame) keep(payload []byte) {
	f.copies = f.copies[:len(f.copies)+len(payload)]
}

func (f *frame) add(batch *protocol.Batch, payload []byte) {
	f.head = protocol.AppendPushEntry(f.head, batch)
	f.payloads = append(f.payloads, payload)
	f.dataBytes += len(payload)
	f.batches++
	f.records += int(batch.Records)
}
