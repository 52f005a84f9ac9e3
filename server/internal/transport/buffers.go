package transport

import (
	"sync/atomic"

	"github.com/panjf2000/gnet/v2/pkg/pool/byteslice"

	"github.com/shuttle-rss/shuttle/server/internal/store"
)

// maxBufferedBytes bounds the heap that the meta of all unanswered requests takes.
const maxBufferedBytes = 32 << 20

// minLoanBytes is more than the name of a network interface. When a link-local IPv6 peer goes, gnet puts
// that string's memory in its pool, though others still use it.
const minLoanBytes = 64

// bufferAccount lends small heap buffers to one application's connections, and counts them.
type bufferAccount struct {
	lentBytes atomic.Int64
	// allLentBytes is the sum over the transport's accounts.
	allLentBytes *atomic.Int64
}

// exhausted reports whether the application has had its share.
func (b *bufferAccount) exhausted() bool {
	return b.lentBytes.Load() > store.HeldPerFree*(maxBufferedBytes-b.allLentBytes.Load())
}

// overdrawn is the limit for requests that a client cannot repeat.
func (b *bufferAccount) overdrawn() bool {
	return b.exhausted() && b.allLentBytes.Load() > 2*maxBufferedBytes
}

// loan is a buffer that must be given back. The zero value is empty.
type loan struct {
	bytes   []byte
	account *bufferAccount
}

func (b *bufferAccount) lend(bytes int) loan {
	lent := loan{bytes: byteslice.Get(max(bytes, minLoanBytes))[:bytes], account: b}
	b.count(cap(lent.bytes))
	return lent
}

func (b *bufferAccount) count(bytes int) {
	b.lentBytes.Add(int64(bytes))
	b.allLentBytes.Add(int64(bytes))
}

func (l *loan) giveBack() {
	if l.account != nil {
		l.account.count(-cap(l.bytes))
		byteslice.Put(l.bytes)
		*l = loan{}
	}
}
