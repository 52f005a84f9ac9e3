package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server"
)

func startWorkers(t *testing.T, count int, config server.Config) (workers []*testWorker, addresses []string) {
	for range count {
		worker := startWorker(t, config)
		workers = append(workers, worker)
		addresses = append(addresses, worker.address())
	}
	return workers, addresses
}

func TestWithTwoReplicasAnyOneWorkerMayDieAtAnyTime(t *testing.T) {
	for victim := range 3 {
		for _, moment := range []string{"writing", "reading"} {
			t.Run(fmt.Sprint(victim, moment), func(t *testing.T) {
				workers, addresses := startWorkers(t, 3, server.Config{})
				job := newJob(t, startClient(t, client.Config{Replicas: 2}, addresses...).shuffle(0), 1)
				job.runMaps(3, 3, 1000, 20_000)
				if moment == "writing" {
					workers[victim].stop()
					streams, err := job.attempt(client.Attempt{ID: 9, Map: 9}, 3, 1000, 20_000)
					require.NoError(t, err)
					job.winners = append(job.winners, streams...)
					require.NoError(t, job.read(job.winners, nil))
					workers[(victim+1)%3].stop()
					require.NoError(t, job.read(streams, nil), "the late map has two copies too")
				} else {
					require.NoError(t, job.read(job.winners, workers[victim].stop))
				}
			})
		}
	}
}

func TestTwoAddressesOfOneWorkerAreNotTwoReplicas(t *testing.T) {
	t.Parallel()
	twice := startWorker(t, server.Config{Listen: []string{"127.0.0.1:0", "127.0.0.1:0"}})
	other := startWorker(t, server.Config{})
	config := client.Config{Replicas: 2, Timeout: impatient}
	job := newJob(t, startClient(t, config, twice.Addresses()...).shuffle(0), 1)
	_, err := job.attempt(client.Attempt{}, 1, 1, 10)
	require.ErrorContains(t, err, "it has a replica already")

	job = newJob(t, startClient(t, config, append(twice.Addresses(), other.address())...).shuffle(0), 1)
	job.runMaps(2, 3, 100, 1000)
	twice.stop()
	require.NoError(t, job.read(job.winners, nil))

	config.Workers = []string{twice.address(), other.address()}
	_, err = client.Start(t.Context(), config)
	require.ErrorContains(t, err, "1 Shuttle workers answer, and it takes 2")
}

func TestADamagedSortedRunGivesWayToItsReplicaOnTheNextRead(t *testing.T) {
	first, second := startWorker(t, server.Config{}), startWorker(t, server.Config{})
	proxy := startProxy(t, first.address())
	job := newKeyedJob(t, startClient(t, client.Config{Replicas: 2}, proxy.address, second.address()).shuffle(0))
	job.runMaps(2, 1, 1000, keyOfUpTo(100))
	proxy.set(func(kind protocol.Kind, isReply bool, frame []byte) int {
		if kind == protocol.KindFetch && isReply {
			frame[protocol.HeaderBytes] ^= 1
		}
		return len(frame)
	})
	err := job.read(job.winners, nil)
	require.ErrorContains(t, err, "must start again")
	require.NotErrorIs(t, err, client.ErrLost)
	require.NoError(t, job.read(job.winners, nil))
}

func TestARollingRestartUnderARunningJobLosesNothing(t *testing.T) {
	workers, addresses := startWorkers(t, 3, server.Config{MemoryBytes: smallMemory})
	job := newJob(t, startClient(t, client.Config{}, addresses...).shuffle(0), 1)
	rollAll := func() <-chan struct{} {
		done := make(chan struct{})
		go func() {
			defer close(done)
			for _, worker := range workers {
				worker.drain()
				worker.start()
			}
		}()
		return done
	}
	job.runMaps(1, 6, 1000, 20_000)
	rolled := rollAll()
	for id := uint64(1); id < 10; id++ {
		streams, err := job.attempt(client.Attempt{ID: id, Map: uint32(id)}, 6, 1000, 20_000)
		require.NoError(t, err)
		job.winners = append(job.winners, streams...)
	}
	<-rolled
	require.NoError(t, job.read(job.winners, func() { rolled = rollAll() }))
	<-rolled
}

func TestANameIsLookedUpAgainAndANewWorkerTakesOverFromADrainingOne(t *testing.T) {
	t.Parallel()
	workers, addresses := startWorkers(t, 2, server.Config{})
	var known atomic.Int32
	known.Store(1)
	config := client.Config{
		Timeout: 2 * impatient,
		LookupHost: func(_ context.Context, host string) ([]string, error) {
			if host != "workers" || known.Load() == 0 {
				return nil, errors.New("no such host")
			}
			return []string{"0", "1"}[:known.Load()], nil
		},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, addresses[address[0]-'0'])
		},
	}
	shuffle, err := startClient(t, config, "Workers").NewShuffle(t.Context(), 0)
	require.NoError(t, err)
	require.Equal(t, []string{"0:7460"}, shuffle.Placement().Workers)
	job := newJob(t, shuffle, 1)
	job.runMaps(1, 2, 100, 1000)

	known.Store(2)
	require.NoError(t, workers[0].Drain(t.Context()))
	streams, err := job.attempt(client.Attempt{ID: 1, Map: 1}, 2, 100, 1000)
	require.NoError(t, err)
	require.Positive(t, workers[1].metric("pushed_bytes_total"))
	known.Store(0)
	require.NoError(t, job.read(append(job.winners, streams...), nil))

	config.Workers = []string{"nowhere"}
	_, err = client.Start(t.Context(), config)
	require.ErrorContains(t, err, "worker nowhere:7460: no such host")
}

func TestAShufflePicksABoundedSetOfHealthyWorkersByLoad(t *testing.T) {
	workers, addresses := startWorkers(t, 20, server.Config{MemoryBytes: smallMemory})
	loader := newJob(t, startClient(t, client.Config{DisableCompression: true}, addresses[0]).shuffle(0), 1)
	loader.runMaps(1, 1, 1000, 20_000)
	workers[1].stop()
	require.NoError(t, workers[2].Drain(t.Context()))

	application, picked := startClient(t, client.Config{}, addresses...), make(map[string]bool)
	for number := range uint64(50) {
		shuffle, err := application.NewShuffle(t.Context(), number)
		require.NoError(t, err)
		require.Len(t, shuffle.Placement().Workers, 16)
		for _, address := range shuffle.Placement().Workers {
			picked[address] = true
		}
	}
	require.Len(t, picked, 17)
	require.False(t, slices.ContainsFunc(addresses[:3], func(address string) bool { return picked[address] }))
}

func TestOneHugePartitionSpreadsOverAllWorkers(t *testing.T) {
	workers, addresses := startWorkers(t, 3, server.Config{MemoryBytes: smallMemory})
	job := newJob(t, startClient(t, client.Config{DisableCompression: true}, addresses...).shuffle(0), 1)
	job.runMaps(30, 1, 500, 20_000)
	for _, worker := range workers {
		require.InDelta(t, 50e6, worker.metric("pushed_bytes_total"), 15e6)
	}
	require.NoError(t, job.read(job.winners, nil))
}

func TestAWriterResumesAtFullSpeedAfterAnOutage(t *testing.T) {
	t.Parallel()
	worker := startWorker(t, server.Config{})
	var refusals atomic.Int32
	config := client.Config{Workers: worker.Addresses()}
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if refusals.Add(1) <= 9 {
			return nil, errors.New("refused")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	// Waiting a second for each of its 50 frames would be far past the context's end.
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	writer := join(t, config, protocol.NewToken()).shuffle(0).NewWriter(ctx, client.Attempt{})
	for partition := range uint32(50 * protocol.MaxPushBatches) {
		require.NoError(t, writer.Write(partition, []byte("x")))
	}
	_, err := writer.Close()
	require.NoError(t, err)
	require.Equal(t, 50*protocol.MaxPushBatches, worker.metric("pushed_bytes_total"))
}
