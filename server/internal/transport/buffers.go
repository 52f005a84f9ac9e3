package transport

import (
	"sync/atomic"

	"github.com/panjf2000/gnet/v2/pkg/pool/byteslice"
)

// maxBufferedBytes bounds the heap that the meta of all unanswered requests takes.
const maxBufferedBytes = 32 << 20

// bufferBudget lends small heap buffers, and counts them.
type bufferBudget struct {
	lentBytes atomic.Int64
}

func (b *bufferBudget) exhausted() bool {
	return b.lentBytes.Load() > maxBufferedBytes
}

func (b *bufferBudget) get(bytes int) []byte {
	buffer := byteslice.Get(bytes)
	b.lentBytes.Add(int64(cap(buffer)))
	return buffer
}

func (b *bufferBudget) put(buffer []byte) {
	b.lentBytes.Add(-int64(cap(buffer)))
	byteslice.Put(buffer)
}
