package client_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server"
)

const smallMemory = 32 << 20

type testWorker struct {
	*server.Server
	t      *testing.T
	config server.Config
}

func startWorker(t *testing.T, config server.Config) *testWorker {
	if config.Listen == nil {
		config.Listen = []string{"127.0.0.1:0"}
	}
	config.HTTP = "127.0.0.1:0"
	if config.Spill == nil {
		config.Spill = []string{t.TempDir()}
	}
	w := &testWorker{t: t, config: config}
	w.start()
	w.config.Listen = w.Addresses()
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return w
}

func (w *testWorker) start() {
	var err error
	w.Server, err = server.Start(w.config)
	require.NoError(w.t, err)
}

func (w *testWorker) stop() {
	require.NoError(w.t, w.Close())
}

func (w *testWorker) drain() {
	require.NoError(w.t, w.Drain(w.t.Context()))
	w.stop()
}

func (w *testWorker) address() string {
	return w.Addresses()[0]
}

func (w *testWorker) metric(name string) int {
	return workertest.Metric(w.t, w.HTTPAddress(), "shuttle_"+name)
}

func (w *testWorker) spillFiles() []string {
	paths, err := filepath.Glob(filepath.Join(w.config.Spill[0], "*", "*.spill"))
	require.NoError(w.t, err)
	return paths
}

func (w *testWorker) awaitEmpty() {
	workertest.Await(w.t, "memory and files are freed", func() bool {
		return w.metric("memory_used_bytes") == 0 && len(w.spillFiles()) == 0
	})
}

// impatient is for tests that wait for a timeout.
const impatient = 2 * time.Second

type testClient struct {
	*client.Client
	t       *testing.T
	workers []string
}

func startClient(t *testing.T, config client.Config, workers ...string) testClient {
	config.Workers = workers
	started, err := client.Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, started.Close()) })
	return testClient{started, t, workers}
}

func join(t *testing.T, config client.Config, token protocol.Token) testClient {
	joined, err := client.Join(config, token)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, joined.Close()) })
	return testClient{joined, t, config.Workers}
}

// shuffle has the workers in the order given, so that a test knows the homes.
func (c testClient) shuffle(number uint64) *client.Shuffle {
	shuffle, err := c.OpenShuffle(client.Placement{Number: number, Workers: c.workers})
	require.NoError(c.t, err)
	return shuffle
}

// noise is half random, so that some batches shrink and some do not.
var noise = sync.OnceValue(func() []byte {
	content := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content[:8<<20])
	copy(content[8<<20:], bytes.Repeat([]byte("shuttle!"), 1<<20))
	return content
})

// job writes plain records, and is the oracle for reading them.
type job struct {
	t       *testing.T
	shuffle *client.Shuffle
	random  *rand.Rand
	written map[client.Stream][]byte
	records map[client.Stream]int
	winners []client.Stream
}

func newJob(t *testing.T, shuffle *client.Shuffle, seed uint64) *job {
	return &job{
		t: t, shuffle: shuffle, random: rand.New(rand.NewPCG(seed, 0)),
		written: make(map[client.Stream][]byte), records: make(map[client.Stream]int),
	}
}

func (j *job) attempt(attempt client.Attempt, partitions, records, maxRecordBytes int) ([]client.Stream, error) {
	writer := j.shuffle.NewWriter(j.t.Context(), attempt)
	defer writer.Abort()
	for range records {
		length := j.random.IntN(maxRecordBytes + 1)
		record := noise()[j.random.IntN(len(noise())-length):][:length]
		stream := client.Stream{Attempt: attempt, Partition: j.random.Uint32N(uint32(partitions))}
		j.written[stream] = append(j.written[stream], record...)
		j.records[stream]++
		if err := writer.Write(stream.Partition, record); err != nil {
			return nil, err
		}
	}
	return writer.Close()
}

func (j *job) runMaps(maps, partitions, records, maxRecordBytes int) {
	for index := range uint32(maps) {
		streams, err := j.attempt(client.Attempt{ID: uint64(index), Map: index}, partitions, records, maxRecordBytes)
		require.NoError(j.t, err)
		j.winners = append(j.winners, streams...)
	}
}

// read fails the test on any wrong byte, and returns the reader's error. It calls midway after the
// first batch.
func (j *job) read(expected []client.Stream, midway func()) error {
	reader, err := j.shuffle.NewReader(j.t.Context(), expected)
	if err != nil {
		return err
	}
	defer reader.Close()
	offsets, records := make(map[client.Stream]int), make(map[client.Stream]int)
	for previous := (client.Batch{}); ; midway = nil {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		require.True(j.t, !previous.Continued || previous.Stream == batch.Stream)
		require.True(j.t, bytes.HasPrefix(j.written[batch.Stream][offsets[batch.Stream]:], batch.Data))
		offsets[batch.Stream] += len(batch.Data)
		records[batch.Stream] += batch.Records
		if previous = batch; midway != nil {
			midway()
		}
	}
	require.Len(j.t, offsets, len(expected))
	for _, stream := range expected {
		require.Len(j.t, j.written[stream], offsets[stream])
		require.Equal(j.t, j.records[stream], records[stream])
	}
	return nil
}

func keep(streams []client.Stream, wanted func(client.Stream) bool) []client.Stream {
	return slices.DeleteFunc(slices.Clone(streams), func(stream client.Stream) bool { return !wanted(stream) })
}

// proxy passes frames between clients and one worker.
type proxy struct {
	address string
	mutex   sync.Mutex
	// fault may change a frame. It returns how much to pass on; less than all cuts the connection.
	fault func(kind protocol.Kind, isReply bool, frame []byte) int
}

func startProxy(t *testing.T, worker string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &proxy{address: listener.Addr().String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", worker)
			if err != nil {
				_ = near.Close()
				continue
			}
			go p.pass(near, far, false)
			go p.pass(far, near, true)
		}
	}()
	return p
}

func (p *proxy) set(fault func(kind protocol.Kind, isReply bool, frame []byte) int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.fault = fault
}

// swallow, from a fault, drops a frame and leaves the connection open.
const swallow = -1

func (p *proxy) pass(from, to net.Conn, isReply bool) {
	defer func() { _, _ = from.Close(), to.Close() }()
	for {
		frame := make([]byte, protocol.HeaderBytes)
		if _, err := io.ReadFull(from, frame); err != nil {
			return
		}
		header, _ := protocol.ParseHeader((*[protocol.HeaderBytes]byte)(frame))
		frame = append(frame, make([]byte, header.MetaBytes+header.DataBytes)...)
		if _, err := io.ReadFull(from, frame[protocol.HeaderBytes:]); err != nil {
			return
		}
		passed := len(frame)
		p.mutex.Lock()
		if p.fault != nil {
			passed = p.fault(header.Kind, isReply, frame)
		}
		p.mutex.Unlock()
		if passed == swallow {
			continue
		}
		if _, err := to.Write(frame[:passed]); err != nil || passed < len(frame) {
			return
		}
	}
}

// misbehave cuts or damages one frame in so many.
func (p *proxy) misbehave(oneIn int) {
	random := rand.New(rand.NewPCG(7, 7))
	p.set(func(_ protocol.Kind, _ bool, frame []byte) int {
		switch random.IntN(2 * oneIn) {
		case 0:
			return random.IntN(len(frame))
		case 1:
			frame[random.IntN(min(len(frame), 1<<random.IntN(24)))] ^= 1 << random.IntN(8)
		}
		return len(frame)
	})
}
