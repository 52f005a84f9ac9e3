package stress

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	soakBudgetBytes = 64 << 20
	soakLease       = 10 * time.Second
	// An application starts this often, and waits for about applicationPause before it reads.
	applicationInterval = 500 * time.Millisecond
	applicationPause    = 4 * time.Second
	soakMaps            = 4
	soakWindows         = 6
)

var soakNoise = sync.OnceValue(func() []byte {
	content := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content[:len(content)/2])
	return content
})

// line is an application's access to the network. Once it is cut, the worker hears nothing more.
type line struct {
	mutex   sync.Mutex
	sockets []net.Conn
	isCut   bool
}

func (l *line) dial(ctx context.Context, network, address string) (net.Conn, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.isCut {
		return nil, syscall.ENETUNREACH
	}
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		l.sockets = append(l.sockets, socket)
	}
	return socket, err
}

func (l *line) cut() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.isCut = true
	for _, socket := range l.sockets {
		_ = socket.Close()
	}
}

// soakApplication has one shuffle. One in four vanishes while it reads.
type soakApplication struct {
	random          *rand.Rand
	keyed, vanishes bool
	line            line
	shuffle         *client.Shuffle
	streams         map[uint32][]client.Stream
	// sums has the checksum of each plain stream, or the sum of the checksums of a partition's keyed records.
	sums map[client.Stream]protocol.Checksum
}

func runApplication(ctx context.Context, workers []string, number uint64) (err error) {
	a := &soakApplication{
		random:   rand.New(rand.NewPCG(number, 0)),
		keyed:    number%3 == 0,
		vanishes: number%4 == 0,
		streams:  make(map[uint32][]client.Stream),
		sums:     make(map[client.Stream]protocol.Checksum),
	}
	config := client.Config{Workers: workers, Name: fmt.Sprint("soak ", number), Dial: a.line.dial}
	config.DisableCompression = number%5 != 0
	application, err := client.Start(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, application.Close()) }()
	if a.shuffle, err = application.NewShuffle(ctx, 0); err != nil {
		return err
	}
	partitions := 1 << a.random.IntN(8)
	for index := range soakMaps {
		if err := a.write(ctx, attemptOf(index), partitions); err != nil {
			return err
		}
	}
	// This is the pace of the load.
	time.Sleep(applicationPause)
	for _, streams := range a.streams {
		if err := a.read(ctx, streams); err != nil || a.vanishes {
			return err
		}
	}
	for stream, sum := range a.sums {
		if sum != 0 {
			return fmt.Errorf("application %d read something else than it wrote to %v", number, stream)
		}
	}
	return nil
}

func (a *soakApplication) write(ctx context.Context, attempt client.Attempt, partitions int) (err error) {
	writer := a.shuffle.NewWriter(ctx, attempt)
	defer writer.Abort()
	for range 2000 + a.random.IntN(2000) {
		record := soakNoise()[a.random.IntN(len(soakNoise())-1024):][:8+a.random.IntN(1000)]
		stream := client.Stream{Partition: uint32(a.random.IntN(partitions))}
		if a.keyed {
			a.sums[stream] += protocol.ChecksumOf(record)
			err = writer.WriteKeyed(stream.Partition, record[:8], record[8:])
		} else {
			stream.Attempt = attempt
			a.sums[stream] = a.sums[stream].Add(record)
			err = writer.Write(stream.Partition, record)
		}
		if err != nil {
			return err
		}
	}
	streams, err := writer.Close()
	for _, stream := range streams {
		a.streams[stream.Partition] = append(a.streams[stream.Partition], stream)
	}
	return err
}

// read takes what it gets away from the sums.
func (a *soakApplication) read(ctx context.Context, streams []client.Stream) error {
	if a.keyed {
		return a.readSorted(ctx, streams)
	}
	reader, err := a.shuffle.NewReader(ctx, streams)
	if err != nil {
		return err
	}
	defer reader.Close()
	sums := make(map[client.Stream]protocol.Checksum)
	for {
		batch, err := reader.Next()
		if err == io.EOF {
			break
		}
		if err != nil || a.vanish() {
			return err
		}
		sums[batch.Stream] = sums[batch.Stream].Add(batch.Data)
	}
	for stream, sum := range sums {
		a.sums[stream] -= sum
	}
	return nil
}

func (a *soakApplication) readSorted(ctx context.Context, streams []client.Stream) error {
	reader, err := a.shuffle.NewSortedReader(ctx, streams)
	if err != nil {
		return err
	}
	defer reader.Close()
	var lastKey []byte
	for {
		key, value, err := reader.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil || a.vanish() {
			return err
		}
		if bytes.Compare(lastKey, key) > 0 {
			return errors.New("a record is out of order")
		}
		lastKey = append(lastKey[:0], key...)
		a.sums[client.Stream{Partition: streams[0].Partition}] -= protocol.ChecksumOf(key).Add(value)
	}
}

func (a *soakApplication) vanish() bool {
	if a.vanishes {
		a.line.cut()
	}
	return a.vanishes
}

// gauge must not rise by more than a tenth and its slack, from the second window to any later one.
type gauge struct {
	name    string
	read    func() int
	slack   float64
	samples []float64
}

func (g *gauge) medians() (medians []float64) {
	length := len(g.samples) / soakWindows
	for window := range soakWindows {
		medians = append(medians, slices.Sorted(slices.Values(g.samples[window*length:][:length]))[length/2])
	}
	return medians
}

func TestASoakLeavesMemoryDescriptorsGoroutinesAndSpillSpaceFlat(t *testing.T) {
	if os.Getenv("SHUTTLE_SOAK") == "" {
		t.Skip("set SHUTTLE_SOAK to a time, such as 30m")
	}
	length, err := time.ParseDuration(os.Getenv("SHUTTLE_SOAK"))
	require.NoError(t, err)
	require.GreaterOrEqual(t, length, soakWindows*2*soakLease, "the first window must hold the rise to a steady state")
	w := startWorker(t, 1024, fmt.Sprint("--memory=", soakBudgetBytes), fmt.Sprint("--lease=", soakLease))
	gauges := []*gauge{
		{name: "resident KiB", read: func() int { return int(w.status().VmRSS >> 10) }},
		{name: "heap objects", read: func() int { return w.metric("go_memstats_heap_objects") }, slack: 20_000},
		{name: "descriptors", read: w.descriptors, slack: 4},
		{name: "goroutines", read: func() int { return w.metric("go_goroutines") }, slack: 4},
		{name: "spill KiB", read: func() int { return w.spillBytes() >> 10 }, slack: 16 << 10},
	}
	idleDescriptors, idleGoroutines := gauges[2].read(), gauges[3].read()
	w.awaitEmpty()

	var running sync.WaitGroup
	var applications uint64
	began := time.Now()
	for ticks := time.Tick(applicationInterval); time.Since(began) < length && !t.Failed(); <-ticks {
		applications++
		number := applications
		running.Go(func() { assert.NoError(t, runApplication(t.Context(), w.serving.Listen, number)) })
		if number%4 == 0 {
			for _, gauge := range gauges {
				gauge.samples = append(gauge.samples, float64(gauge.read()))
			}
		}
	}
	running.Wait()
	require.False(t, t.Failed())
	w.awaitEmpty()
	workertest.Await(t, "the worker is as idle as it began", func() bool {
		return w.metric("shuttle_applications") == 0 &&
			gauges[2].read() <= idleDescriptors+2 && gauges[3].read() <= idleGoroutines+2
	})
	reportSoak(t, w, gauges, applications, time.Since(began))
}

func reportSoak(t *testing.T, w *worker, gauges []*gauge, applications uint64, took time.Duration) {
	fmt.Printf("%d applications, of which %d vanished\n", applications, applications/4)
	for _, name := range []string{"pushed", "sorted", "spilled", "fetched"} {
		bytes := w.metric("shuttle_" + name + "_bytes_total")
		fmt.Printf("%-13s %8d MiB\n", name, bytes>>20)
		assert.Positive(t, bytes, name)
	}
	fmt.Printf("medians of %d windows:\n", soakWindows)
	for _, gauge := range gauges {
		medians := gauge.medians()
		fmt.Printf("%-13s %8.0f\n", gauge.name, medians)
		assert.LessOrEqual(t, slices.Max(medians[2:]), 1.1*medians[1]+gauge.slack, gauge.name)
	}
	var usage syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	fmt.Printf("peak resident %d MiB; of one core, the worker took %.1f%% and the applications %.1f%%\n",
		w.status().VmHWM>>20, 100*w.cpuSeconds()/took.Seconds(),
		100*time.Duration(usage.Utime.Nano()+usage.Stime.Nano()).Seconds()/took.Seconds())
	assert.LessOrEqual(t, int(w.status().VmHWM), soakBudgetBytes+overheadBytes)
}
