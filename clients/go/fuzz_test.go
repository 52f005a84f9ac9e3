package client

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/sortengine"
)

// recording is a socket whose input is elsewhere.
type recording struct {
	net.Conn
}

func (recording) SetReadDeadline(time.Time) error { return nil }

// FuzzReply mends the checksums of a frame with any kind, status, id and sizes.
func FuzzReply(f *testing.F) {
	f.Add(uint8(protocol.KindFetch), uint8(0), uint32(1), uint32(5), []byte{})
	f.Add(uint8(protocol.KindGoodbye), uint8(protocol.StatusMalformed), uint32(0), uint32(0), []byte("why"))
	f.Fuzz(func(t *testing.T, kind, status uint8, id, dataBytes uint32, meta []byte) {
		frame := append(protocol.BeginFrame(nil), meta...)
		protocol.FinishFrame(frame, protocol.Header{
			Kind: protocol.Kind(kind), Status: protocol.Status(status), RequestID: id, DataBytes: int(dataBytes),
		})
		for _, asked := range []protocol.Kind{protocol.KindPush, protocol.KindFetch} {
			c := &connection{socket: recording{}, input: bufio.NewReader(bytes.NewReader(frame)), lastSent: 1}
			if got, err := c.receive(asked); err == nil {
				require.Equal(t, []any{asked, uint8(0), uint32(1)}, []any{protocol.Kind(kind), status, id})
				require.True(t, got.dataBytes == 0 || asked == protocol.KindFetch && got.dataBytes <= protocol.MaxDataBytes)
			}
		}
	})
}

// FuzzLedger offers batches in any order, with any flags and repeats. A ledger that calls itself complete
// must deliver each stream whole, once and in order.
func FuzzLedger(f *testing.F) {
	f.Add([]byte{0, 1, 1, 0, 0, 2, 1, 0, 1, 2, 0, 1, 0, 1, 1})
	f.Fuzz(func(t *testing.T, input []byte) {
		l := newLedger([]Stream{{}, {Attempt: Attempt{ID: 1}}})
		for ; len(input) >= 3; input = input[3:] {
			batch := protocol.Batch{Attempt: uint64(input[0] % 3), Sequence: uint32(input[1])}
			batch.Flags = protocol.Flags(input[2] % 3)
			l.offer(batch, place{run: new(listedRun)})
		}
		if !l.complete() {
			return
		}
		var next [2]uint32
		var ended [2]bool
		order := l.deliveryOrder()
		require.Len(t, order, len(l.entries))
		for _, index := range order {
			batch := l.entries[index]
			require.False(t, ended[batch.Attempt])
			require.Equal(t, next[batch.Attempt], batch.Sequence)
			next[batch.Attempt]++
			ended[batch.Attempt] = batch.Flags == protocol.FlagLast
		}
		require.Equal(t, [2]bool{true, true}, ended)
	})
}

// FuzzOverflow gives the merge's temporary file any bytes, and then the same bytes as a page with the right
// checksum.
func FuzzOverflow(f *testing.F) {
	f.Add(sortengine.AppendRecord(sortengine.AppendRecord(nil, []byte("a"), nil), []byte("b"), []byte("value")))
	f.Fuzz(func(t *testing.T, input []byte) {
		readAll := func(content []byte) (records []byte, err error) {
			source := overflowSource{input: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))}
			for {
				key, value, err := source.Next()
				if err != nil {
					return records, err
				}
				records = sortengine.AppendRecord(records, key, value)
			}
		}
		records, _ := readAll(input)
		require.LessOrEqual(t, len(records), len(input))

		var file bytes.Buffer
		written := overflow{file: new(os.File), output: bufio.NewWriter(&file)}
		require.NoError(t, written.writePage(input))
		require.NoError(t, written.output.Flush())
		records, err := readAll(file.Bytes())
		require.True(t, bytes.HasPrefix(input, records))
		require.Equal(t, len(records) == len(input), err == io.EOF)
	})
}
