package transport

import (
	"io"
	"math"
	"math/rand/v2"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
	"github.com/shuttle-rss/shuttle/spill"
)

var (
	token   = protocol.Token{1}
	seed    = protocol.Scope{Application: token.Application(), Shuffle: 1}.Seed()
	hello   = frame(protocol.KindHello, protocol.Hello{Token: token}.Append(nil), nil)
	listAll = frame(protocol.KindList, protocol.List{Shuffle: 1, EndPartition: 9, EndMap: math.MaxUint32}.Append(nil), nil)
)

type testWorker struct {
	*Transport
	store   *store.Store
	elapsed atomic.Int64
}

func startWorker(t testing.TB, maxConnections int, adjustments ...func(*Config)) *testWorker {
	w := &testWorker{}
	now := func() time.Time { return time.Unix(1e9, w.elapsed.Load()) }
	disk, err := spill.OpenLocal(filepath.Join(t.TempDir(), "spill"))
	require.NoError(t, err)
	w.store, err = store.New(store.Config{
		MemoryBytes: 256 << 20, SortRunBytes: 1 << 20, Local: []spill.FileSystem{disk}, Lease: time.Hour, Now: now,
	})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	config := Config{Listeners: []net.Listener{listener}, Store: w.store, MaxConnections: maxConnections, Now: now}
	for _, adjust := range adjustments {
		adjust(&config)
	}
	w.Transport, err = Start(config)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, w.Close())
		require.Zero(t, w.sessions.lentBytes.Load())
		w.dropAll(t)
		require.NoError(t, w.store.Close())
		require.NoError(t, disk.Close())
	})
	return w
}

func (w *testWorker) dropAll(t testing.TB) {
	w.elapsed.Add(int64(time.Hour))
	w.store.Tick()
	workertest.Await(t, "memory is freed", func() bool { return w.store.Stats().Memory.Buffered == 0 })
}

func frame(kind protocol.Kind, meta, data []byte) []byte {
	encoded := append(protocol.BeginFrame(nil), meta...)
	protocol.FinishFrame(encoded, protocol.Header{Kind: kind, RequestID: 1, DataBytes: len(data)})
	return append(encoded, data...)
}

// rawHeader may break rules that FinishFrame keeps.
func rawHeader(change func(header []byte)) []byte {
	header := frame(protocol.KindList, nil, nil)
	change(header)
	checksum := protocol.ChecksumOf(header[:20])
	return append(header[:20], byte(checksum), byte(checksum>>8), byte(checksum>>16), byte(checksum>>24))
}

func pushOf(attempt uint64, payloads ...[]byte) []byte {
	meta := protocol.PushHeader{Shuffle: 1, Attempt: attempt}.Append(nil)
	for sequence, payload := range payloads {
		batch := protocol.Batch{Attempt: attempt, Sequence: uint32(sequence)}
		(&protocol.Codec{Seed: seed}).Seal(&batch, payload, len(payload))
		meta = protocol.AppendPushEntry(meta, &batch)
	}
	return frame(protocol.KindPush, meta, slices.Concat(payloads...))
}

func noise(bytes int) []byte {
	content := make([]byte, bytes)
	_, _ = rand.NewChaCha8([32]byte{byte(bytes)}).Read(content)
	return content
}

type peer struct {
	*net.TCPConn
	// stream is the connection, or TLS over it.
	stream io.ReadWriter
	t      testing.TB
}

func (w *testWorker) dial(t testing.TB) peer {
	socket, err := net.Dial("tcp", w.config.Listeners[0].Addr().String())
	require.NoError(t, err)
	require.NoError(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	t.Cleanup(func() { _ = socket.Close() })
	return peer{socket.(*net.TCPConn), socket, t}
}

func (w *testWorker) greeted(t testing.TB) peer {
	return w.greetedAs(t, token)
}

func (w *testWorker) greetedAs(t testing.TB, token protocol.Token) peer {
	p := w.dial(t)
	p.send(frame(protocol.KindHello, protocol.Hello{Token: token}.Append(nil), nil))
	p.succeeds()
	return p
}

func (p peer) send(frames ...[]byte) {
	_, err := p.stream.Write(slices.Concat(frames...))
	require.NoError(p.t, err)
}

func (p peer) receive() (header protocol.Header, meta, data []byte) {
	var encoded [protocol.HeaderBytes]byte
	_, err := io.ReadFull(p.stream, encoded[:])
	require.NoError(p.t, err)
	header, err = protocol.ParseHeader(&encoded)
	require.NoError(p.t, err)
	body := make([]byte, header.MetaBytes+header.DataBytes)
	_, err = io.ReadFull(p.stream, body)
	require.NoError(p.t, err)
	require.NoError(p.t, header.CheckMeta(body[:header.MetaBytes]))
	return header, body[:header.MetaBytes], body[header.MetaBytes:]
}

func (p peer) succeeds() []byte {
	header, meta, data := p.receive()
	require.Equal(p.t, protocol.StatusOK, header.Status, "%s", meta)
	return data
}

func (p peer) isRefused(status protocol.Status) {
	p.t.Helper()
	header, meta, _ := p.receive()
	require.Equal(p.t, status, header.Status, "%s", meta)
}

func (p peer) isEnded(status protocol.Status, message string) {
	header, meta, _ := p.receive()
	require.Equal(p.t, protocol.KindGoodbye, header.Kind)
	require.Equal(p.t, status, header.Status)
	require.Contains(p.t, string(meta), message)
	p.isClosed()
}

func (p peer) isClosed() {
	_, err := p.Read(make([]byte, 1))
	require.ErrorIs(p.t, err, io.EOF)
}

// fetchOfFirstRun asks for so many bytes of the first run's payloads.
func (p peer) fetchOfFirstRun(bytes int) []byte {
	p.send(listAll)
	table, err := protocol.ParseTable(p.succeeds(), seed)
	require.NoError(p.t, err)
	wanted := protocol.Range{Run: table.Run(), Offset: uint64(len(table)), Bytes: uint32(bytes)}
	return frame(protocol.KindFetch, protocol.Fetch{Shuffle: 1, Ranges: []protocol.Range{wanted}}.Append(nil), nil)
}

func TestFramesMayBeSplitAnywhere(t *testing.T) {
	for round := range uint64(10) {
		w, random := startWorker(t, 10), rand.New(rand.NewPCG(round, 0))
		var stream, wanted []byte
		for attempt := range uint64(20) {
			payloads := [][]byte{noise(random.IntN(1 << random.IntN(19))), nil, noise(random.IntN(100))}
			stream = append(stream, pushOf(attempt, payloads...)...)
			wanted = append(wanted, slices.Concat(payloads...)...)
		}
		p := w.dial(t)
		for stream = slices.Concat(hello, stream); len(stream) > 0; runtime.Gosched() {
			cut := min(len(stream), 1+random.IntN(1<<random.IntN(6+int(round))))
			p.send(stream[:cut])
			stream = stream[cut:]
		}
		for range 21 {
			p.succeeds()
		}
		p.send(p.fetchOfFirstRun(len(wanted)))
		require.True(t, slices.Equal(wanted, p.succeeds()))
	}
}

func TestBadHeadersEndOnlyTheirConnectionAndSayWhy(t *testing.T) {
	w := startWorker(t, 100)
	bystander := w.greeted(t)
	newer := protocol.Hello{Token: token}.Append(nil)
	newer[4], newer[6] = 2, 3
	for message, bad := range map[string]struct {
		greeted bool
		bytes   []byte
		status  protocol.Status
	}{
		"not the Shuttle protocol": {false, []byte("GET / HTTP/1.1\r\nHost: worker\r\n\r\n"), protocol.StatusCorrupt},
		"versions 2 to 3":          {false, frame(protocol.KindHello, newer, nil), protocol.StatusVersion},
		"must start with":          {false, frame(protocol.KindHello, nil, nil), protocol.StatusMalformed},
		"too long for a Hello":     {false, frame(protocol.KindHello, noise(5000), nil), protocol.StatusMalformed},
		"starts with Hello":        {false, listAll, protocol.StatusMalformed},
		"has only one":             {true, hello, protocol.StatusMalformed},
		"header checksum":          {true, noise(1 << 20), protocol.StatusCorrupt},
		"kind is unknown":          {true, frame(99, nil, nil), protocol.StatusMalformed},
		"or an Append has data":    {true, frame(protocol.KindList, nil, noise(1)), protocol.StatusMalformed},
		"limit is 65536":           {true, rawHeader(func(header []byte) { header[11] = 0xff }), protocol.StatusMalformed},
		"limit is 4194304":         {true, rawHeader(func(header []byte) { header[15] = 0xff }), protocol.StatusMalformed},
	} {
		p := w.dial(t)
		if bad.greeted {
			p = w.greeted(t)
		}
		p.send(bad.bytes)
		p.isEnded(bad.status, message)
	}
	bystander.send(pushOf(1, noise(10)))
	bystander.succeeds()
}

func TestBadRequestsAreRefusedInOrderAndTheConnectionGoesOn(t *testing.T) {
	w := startWorker(t, 10)
	flipped := func(frame []byte, offset int) []byte {
		frame[offset] ^= 1
		return frame
	}
	missing := protocol.Fetch{Shuffle: 1, Ranges: []protocol.Range{{Bytes: 1}}}
	huge := protocol.Fetch{Shuffle: 1, Ranges: []protocol.Range{{Bytes: 1 << 31}, {Bytes: 1 << 31}}}
	requests := []struct {
		frame  []byte
		status protocol.Status
	}{
		{flipped(pushOf(1, noise(500_000)), 30), protocol.StatusCorrupt},
		{flipped(pushOf(1, noise(500_000)), 400_000), protocol.StatusCorrupt},
		{frame(protocol.KindPush, nil, noise(200_000)), protocol.StatusMalformed},
		{frame(protocol.KindList, nil, nil), protocol.StatusMalformed},
		{frame(protocol.KindLease, noise(1), nil), protocol.StatusMalformed},
		{frame(protocol.KindFetch, huge.Append(nil), nil), protocol.StatusMalformed},
		{frame(protocol.KindFetch, missing.Append(nil), nil), protocol.StatusMissing},
		{frame(protocol.KindFetch, protocol.Fetch{}.Append(nil), nil), protocol.StatusOK},
		{pushOf(2, noise(7)), protocol.StatusOK},
	}
	p := w.greeted(t)
	for _, request := range requests {
		p.send(request.frame)
	}
	for index, request := range requests {
		header, meta, _ := p.receive()
		require.Equal(t, request.status, header.Status, "request %d: %s", index, meta)
		require.EqualValues(t, request.frame[0], header.Kind)
	}
	require.EqualValues(t, 7, w.store.Stats().PushedBytes)
}

func TestAPushCutAtAnyByteLeavesNothing(t *testing.T) {
	w := startWorker(t, 1000)
	push := pushOf(1, noise(20), noise(30))
	for cut := range push {
		p := w.greeted(t)
		p.send(push[:cut])
		require.NoError(t, p.CloseWrite())
		p.isClosed()
	}
	require.Zero(t, w.store.Stats().PushedBytes)
	workertest.Await(t, "memory is freed", func() bool { return w.store.Stats().Memory.Buffered == 0 })
}

func TestLateFramesAreCutOffButIdleConnectionsAreNot(t *testing.T) {
	w := startWorker(t, 10)
	silent, idle, halfway := w.dial(t), w.greeted(t), w.greeted(t)
	halfway.send(pushOf(1, noise(1<<20))[:1000])
	workertest.Await(t, "memory is reserved", func() bool { return w.store.Stats().Memory.Buffered > 1<<20 })
	w.elapsed.Add(int64(protocol.FrameTimeout + 1))
	w.Tick()
	silent.isClosed()
	halfway.isClosed()
	workertest.Await(t, "memory is freed", func() bool { return w.store.Stats().Memory.Buffered == 0 })
	idle.send(listAll)
	idle.succeeds()
}

func TestTheConnectionPastTheLimitIsRefusedCleanly(t *testing.T) {
	w := startWorker(t, 2)
	first := w.greeted(t)
	w.greeted(t)
	w.dial(t).isEnded(protocol.StatusOverloaded, "limit of 2 connections")
	require.NoError(t, first.Close())
	workertest.Await(t, "the close is seen", func() bool { return w.sessions.count() == 1 })
	w.greeted(t)
}

func TestStalledReadersHoldNoMemoryAndBlockNobody(t *testing.T) {
	w := startWorker(t, 100)
	p, payload := w.greeted(t), noise(1<<20)
	p.send(pushOf(1, payload, payload, payload))
	p.succeeds()
	fetch := p.fetchOfFirstRun(3 << 20)
	for range 32 {
		w.greeted(t).send(slices.Repeat(fetch, 20))
	}
	p.send(fetch)
	require.True(t, slices.Equal(slices.Repeat(payload, 3), p.succeeds()))
	w.dropAll(t)
}

func TestTooManyUnansweredRequestsEndTheConnection(t *testing.T) {
	w := startWorker(t, 10)
	p := w.greeted(t)
	p.send(pushOf(1, noise(1<<20)))
	p.succeeds()
	p.send(slices.Repeat(p.fetchOfFirstRun(1<<20), 3*protocol.MaxPendingRequests))
	for {
		if header, meta, _ := p.receive(); header.Kind == protocol.KindGoodbye {
			require.Contains(t, string(meta), "more than 64 requests")
			return
		}
	}
}

func TestFramesCostNoHeapAllocation(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector makes pools drop what they are given")
	}
	w := startWorker(t, 10)
	pusher, fetcher, payload := w.greeted(t), w.greeted(t), noise(4096)
	push, reply := pushOf(1, slices.Repeat([][]byte{payload}, 20)...), make([]byte, 1<<20)
	pusher.send(push)
	pusher.succeeds()
	fetch := fetcher.fetchOfFirstRun(20 * len(payload))
	exchange := func(p peer, request []byte, replyBytes int) {
		_, err := p.Write(request)
		if err == nil {
			_, err = io.ReadFull(p.TCPConn, reply[:protocol.HeaderBytes+replyBytes])
		}
		if err != nil || reply[1] != 0 {
			t.Fatal(err, reply[1])
		}
	}
	// This counts the whole process, and rounds down: a segment's few allocations are not a frame's.
	require.Zero(t, testing.AllocsPerRun(500, func() { exchange(pusher, push, 4) }))
	require.Zero(t, testing.AllocsPerRun(1000, func() { exchange(fetcher, fetch, 20*len(payload)) }))
}

// FuzzSession sends one frame with a right header, so that the fuzzer gets to what is behind it.
func FuzzSession(f *testing.F) {
	push := pushOf(1, noise(10))
	f.Add(byte(protocol.KindPush), push[protocol.HeaderBytes:len(push)-10], push[len(push)-10:])
	f.Add(byte(protocol.KindList), listAll[protocol.HeaderBytes:], []byte{})
	f.Add(byte(protocol.KindLease), protocol.Lease{Name: "name"}.Append(nil), []byte{})
	f.Add(byte(protocol.KindFetch), protocol.Fetch{Shuffle: 1, Ranges: make([]protocol.Range, 2)}.Append(nil), []byte{})
	output := protocol.OutputID{Shuffle: 1, Attempt: 1}
	open := protocol.Open{Output: output, Partitions: 2}.Append(nil)
	f.Add(byte(protocol.KindOpen), open, []byte{})
	f.Add(byte(protocol.KindAppend), push[protocol.HeaderBytes:len(push)-10], push[len(push)-10:])
	f.Add(byte(protocol.KindWatch), output.Append(nil), []byte{})
	f.Add(byte(protocol.KindTail), protocol.Order{Output: output, Flags: protocol.OrderFollow}.Append(nil), []byte{})
	w := startWorker(f, 1000)
	f.Fuzz(func(t *testing.T, kind byte, meta, data []byte) {
		p := w.greeted(t)
		require.NoError(t, p.SetLinger(0))
		p.send(frame(protocol.KindOpen, open, nil), frame(protocol.Kind(kind), meta, data), listAll)
		p.receive()
		if header, _, _ := p.receive(); header.Kind != protocol.KindGoodbye {
			header, _, _ = p.receive()
			require.Equal(t, protocol.KindList, header.Kind)
		}
	})
}
