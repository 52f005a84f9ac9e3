package simulation

import (
	"bytes"
	"path"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

// tap finds the frames in what a socket writes, before any fault can touch it.
type tap struct {
	onFrame   func(header protocol.Header, meta []byte)
	head      []byte
	dataBytes int
}

func (t *tap) see(written []byte) {
	for len(written) > 0 {
		skipped := min(t.dataBytes, len(written))
		t.dataBytes -= skipped
		written = written[skipped:]
		if written = t.fill(protocol.HeaderBytes, written); len(t.head) < protocol.HeaderBytes {
			return
		}
		header, err := protocol.ParseHeader((*[protocol.HeaderBytes]byte)(t.head))
		if err != nil {
			panic(err)
		}
		headBytes := protocol.HeaderBytes + header.MetaBytes
		if written = t.fill(headBytes, written); len(t.head) == headBytes {
			t.onFrame(header, t.head[protocol.HeaderBytes:])
			t.head, t.dataBytes = t.head[:0], header.DataBytes
		}
	}
}

func (t *tap) fill(length int, source []byte) (rest []byte) {
	taken := min(max(length-len(t.head), 0), len(source))
	t.head = append(t.head, source[:taken]...)
	return source[taken:]
}

// witness tells the truth which batches a connection has had acknowledged. It is guarded by world.mutex.
type witness struct {
	application protocol.ApplicationID
	pushes      map[uint32]protocol.Push
}

func (c *connection) onRequest(header protocol.Header, meta []byte) {
	c.world.mutex.Lock()
	defer c.world.mutex.Unlock()
	switch header.Kind {
	case protocol.KindHello:
		hello, err := protocol.ParseHello(meta)
		assert.NoError(c.world.t, err)
		c.witness = witness{application: hello.Token.Application(), pushes: make(map[uint32]protocol.Push)}
	case protocol.KindPush:
		c.pushes[header.RequestID] = bytes.Clone(meta)
	default:
	}
}

func (c *connection) onReply(header protocol.Header, _ []byte) {
	if header.Kind != protocol.KindPush || header.Status != protocol.StatusOK {
		return
	}
	c.world.mutex.Lock()
	defer c.world.mutex.Unlock()
	push := c.pushes[header.RequestID]
	for index := range push.Len() {
		id := identify(c.application, push.Batch(index))
		c.world.truth.lengths[id.stream] = max(c.world.truth.lengths[id.stream], id.sequence+1)
		if !c.life.isOver() {
			c.life.machine.inMemory[id]++
		}
	}
}

// spilledLocked tells the truth of a file that has just got its final name.
func (w *world) spilledLocked(writer mount, name string, content []byte) *segment {
	stem := strings.TrimSuffix(path.Base(name), ".spill")
	number, err := strconv.ParseUint(stem[len(stem)-16:], 16, 64)
	assert.NoError(w.t, err)
	if again := w.truth.segments[number]; again != nil {
		// Either file may be the one that stays.
		again.shared = again.shared && writer.disk.owner == nil
		return again
	}
	spilled := &segment{writer: writer.life.machine, shared: writer.disk.owner == nil}
	w.truth.segments[number] = spilled
	for _, token := range w.truth.tokens {
		if strings.HasPrefix(name, token.Directory()) {
			content = decrypt(content, token.FileKey(), number)
		} else if !strings.HasPrefix(name, token.Application().String()) {
			continue
		}
		for _, batch := range batchesIn(content, protocol.Scope{Application: token.Application()}) {
			id := identify(token.Application(), batch)
			spilled.writer.inMemory[id]--
			w.truth.inFiles[id] = append(w.truth.inFiles[id], spilled)
		}
	}
	w.outcome.Counts["spill file"]++
	return spilled
}

// batchesIn walks a file's runs from its start, with no help from its directory.
func batchesIn(content []byte, scope protocol.Scope) (batches []protocol.Batch) {
	for {
		table, err := protocol.ParseTable(content, scope.Seed())
		if err != nil {
			return batches
		}
		content = content[len(table):]
		for index := range table.Len() {
			if batches = append(batches, table.Batch(index)); table.Chunks() == 0 {
				content = content[table.Batch(index).StoredBytes:]
			}
		}
		for index := range table.Chunks() {
			content = content[table.Chunk(index).StoredBytes:]
		}
	}
}

func decrypt(content []byte, key protocol.FileKey, segment uint64) []byte {
	plain := make([]byte, len(content))
	// Nothing can fail in memory.
	input, _ := spill.SharedDirectory{FileSystem: oneFile{content: content}, Key: key}.OpenRuns(0, 0, segment)
	_, _ = input.ReadAt(plain, 0)
	return plain
}

// oneFile opens the same bytes under any name, and can do nothing else.
type oneFile struct {
	spill.FileSystem
	content []byte
}

func (f oneFile) Open(string) (spill.ReadCloser, error) {
	return f, nil
}

func (f oneFile) ReadAt(destination []byte, offset int64) (int, error) {
	return copy(destination, f.content[offset:]), nil
}
