package client_test

import (
	"context"
	"net"
	"os"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/server"
)

func TestReadsGoOnWhileTheirRunsAreSortedAndSpilledToSeveralDisks(t *testing.T) {
	disks := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	worker := startWorker(t, server.Config{MemoryBytes: 2 * smallMemory, Spill: disks})
	application := startClient(t, client.Config{DisableCompression: true}, worker.address())
	plain, keyed := newJob(t, application.shuffle(0), 1), newKeyedJob(t, application.shuffle(1))
	plain.runMaps(1, 1, 800, 20_000)
	keyed.runMaps(4, 1, 1000, keyOfUpTo(3000))
	require.Zero(t, worker.metric("spilled_bytes_total"))

	var paused, reading sync.WaitGroup
	spilled := make(chan struct{})
	pause := func() {
		paused.Done()
		<-spilled
	}
	paused.Add(4)
	reading.Go(func() { assert.NoError(t, plain.read(plain.winners, pause)) })
	for first := range 3 {
		part := *keyed
		reading.Go(func() { assert.NoError(t, part.read(keyed.winners[first:], pause)) })
	}
	paused.Wait()
	assert.NoError(t, worker.Drain(t.Context()))
	close(spilled)
	reading.Wait()
	require.Positive(t, worker.metric("cache_misses_total"))
	require.Positive(t, worker.metric("sorted_bytes_total"))
}

// halfSender sends half of any large write, and then nothing until it is closed.
type halfSender struct {
	net.Conn
	stalled func()
	closed  context.Context
}

func (h halfSender) Write(bytes []byte) (int, error) {
	if len(bytes) < 1<<20 {
		return h.Conn.Write(bytes)
	}
	written, _ := h.Conn.Write(bytes[:len(bytes)/2])
	h.stalled()
	<-h.closed.Done()
	return written, net.ErrClosed
}

func TestHalfSentPushesLeaveRoomForOthersAndTheirMemoryGoesWithTheirConnections(t *testing.T) {
	const writers = 40
	worker := startWorker(t, server.Config{MemoryBytes: smallMemory})
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	var stalled, running sync.WaitGroup
	stalled.Add(writers)
	config := client.Config{DisableCompression: true}
	config.Dial = func(dialing context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(dialing, network, address)
		return halfSender{Conn: socket, stalled: stalled.Done, closed: ctx}, err
	}
	hog := startClient(t, config, worker.address()).shuffle(0)
	for id := range uint64(writers) {
		running.Go(func() {
			writer := hog.NewWriter(ctx, client.Attempt{ID: id})
			defer writer.Abort()
			assert.ErrorIs(t, writer.WriteBatch(0, noise()[:1<<20], 1), context.Canceled)
		})
	}
	stalled.Wait()
	workertest.Await(t, "the memory is taken", func() bool { return worker.metric("busy_pushes_total") > 0 })

	other := newJob(t, startClient(t, client.Config{}, worker.address()).shuffle(0), 1)
	other.runMaps(10, 4, 100, 2000)
	require.NoError(t, other.read(other.winners, nil))
	require.NoError(t, other.shuffle.Drop(t.Context()))
	kill()
	running.Wait()
	worker.awaitEmpty()
}

func TestPushesAndReadsFromMemoryGoOnWhileADiskHangs(t *testing.T) {
	worker := startWorker(t, server.Config{MemoryBytes: smallMemory})
	application := startClient(t, client.Config{}, worker.address())
	spilled := newJob(t, application.shuffle(0), 1)
	spilled.runMaps(1, 1, 10, 100)
	worker.drain()
	worker.start()
	// Opening a pipe for reading blocks until somebody opens it for writing.
	path := worker.spillFiles()[0]
	pipe := path + ".pipe"
	require.NoError(t, os.Rename(path, path+".away"))
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	require.NoError(t, os.Link(pipe, path))
	var hung sync.WaitGroup
	for range 2 {
		hung.Go(func() { assert.NoError(t, spilled.read(spilled.winners, nil)) })
	}
	workertest.Await(t, "both reads are at the disk", func() bool { return worker.metric("cache_misses_total") == 2 })

	inMemory := newJob(t, application.shuffle(1), 1)
	inMemory.runMaps(8, 4, 100, 1000)
	require.NoError(t, inMemory.read(inMemory.winners, nil))
	require.Equal(t, 2, worker.metric("cache_misses_total"), "the reads still hang")

	require.NoError(t, os.Rename(path+".away", path))
	opener, err := os.OpenFile(pipe, os.O_RDWR, 0)
	require.NoError(t, err)
	hung.Wait()
	require.NoError(t, opener.Close())
}

func TestASmallShuffleStaysInMemoryAndGoesOnBesideAHotPartition(t *testing.T) {
	worker := startWorker(t, server.Config{MemoryBytes: smallMemory})
	application := startClient(t, client.Config{DisableCompression: true}, worker.address())
	small := newJob(t, application.shuffle(0), 1)
	ctx, stop := context.WithCancel(t.Context())
	var flooding sync.WaitGroup
	defer flooding.Wait()
	defer stop()
	flooding.Go(func() {
		writer := application.shuffle(1).NewWriter(ctx, client.Attempt{})
		defer writer.Abort()
		for count := 0; count < 500 && writer.WriteBatch(0, noise()[:1<<20], 1) == nil; {
			count++
		}
	})
	workertest.Await(t, "the flood spills", func() bool { return worker.metric("spilled_bytes_total") > 0 })
	small.runMaps(10, 4, 20, 1000)
	workertest.Await(t, "it has gone round", func() bool { return worker.metric("spilled_bytes_total") > 2*smallMemory })
	require.NoError(t, small.read(small.winners, nil))
	require.Zero(t, worker.metric("cache_misses_total"))
}
