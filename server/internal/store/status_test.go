package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/status"
)

func (h *harness) partitions() status.Partitions {
	partitions, found := h.Partitions(h.t.Context(), testScope)
	require.True(h.t, found)
	return partitions
}

// requirePartitionsAsPushed returns their sum.
func (h *harness) requirePartitionsAsPushed() (sum status.Size) {
	wanted, got := make(map[uint32]int64), make(map[uint32]int64)
	for key, payload := range h.pushed {
		wanted[uint32(key[0])] += int64(len(payload))
	}
	partitions := h.partitions()
	for _, bar := range partitions.Bars {
		got[bar.Number] = bar.Bytes()
		sum = sum.Plus(bar.Size)
	}
	require.Equal(h.t, wanted, got)
	require.False(h.t, partitions.Partial)
	return sum
}

func TestPartitionSizesAreThoseThatWerePushedInEveryState(t *testing.T) {
	h := newHarness(t, 1, nil)
	for index := range 3 * stepsPerHold {
		h.push(h.plainPush(uint32(index%7), 1+index%7*100))
	}
	require.Zero(t, h.requirePartitionsAsPushed().SpilledBytes)
	require.Equal(t, h.Stats().Memory.Buffered, h.Pressure().Memory.Open, "looking seals nothing")

	h.list(everything)
	require.Zero(t, h.requirePartitionsAsPushed().SpilledBytes)
	require.Equal(t, h.Stats().Memory.Buffered, h.Pressure().Memory.Sealed)

	h.pushMebibytes(40)
	both := h.requirePartitionsAsPushed()
	require.Positive(t, both.MemoryBytes)
	require.Positive(t, both.SpilledBytes)

	require.NoError(t, h.Drain(t.Context()))
	require.Equal(t, status.Draining, h.State())
	h.restart()
	require.Zero(t, h.requirePartitionsAsPushed().MemoryBytes)
	require.Zero(t, h.Stats().CacheMisses, "looking leaves the cache alone")
	require.Equal(t, status.Size{SpilledBytes: h.Stats().FileBytes}, h.Contents().Applications[0].Shuffles[0].Size)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	partitions, _ := h.Partitions(ended, testScope)
	require.True(t, partitions.Partial)
	h.disks[0].set(func() error { return errors.New("bad disk") })
	require.True(t, h.partitions().Partial)
	h.disks[0].set(nil)
	_, found := h.Partitions(t.Context(), protocol.Scope{Application: testCaller.ID, Shuffle: 99})
	require.False(t, found)
}

func TestOneLargePartitionAmongThousandsKeepsItsBar(t *testing.T) {
	h := newHarness(t, 1, nil)
	for partition := range uint32(5000) {
		h.push(h.plainPush(partition, 10))
	}
	h.push(h.plainPush(4321, 990))
	require.NoError(t, h.Drain(t.Context()))
	partitions := h.partitions()
	skewed := status.Partition{Number: 4321, Size: status.Size{SpilledBytes: 1000}}
	require.Equal(t, 5000, partitions.Count)
	require.EqualValues(t, 10, partitions.MedianBytes)
	require.Equal(t, skewed, partitions.Largest[0])
	require.Contains(t, partitions.Bars, skewed)
	require.LessOrEqual(t, len(partitions.Bars), status.MaxBars)
}

func TestBacklogsAndStatesFollowSortsAndSpills(t *testing.T) {
	h := newHarness(t, 1, sortingOn)
	keyed := h.keyedPush(0, nil)
	h.push(keyed)
	require.EqualValues(t, keyed.batch.RawBytes, h.Pressure().SortBacklogBytes)
	h.list(everything)
	workertest.Await(t, "all memory is sorted", func() bool {
		pressure := h.Pressure()
		return pressure.SortBacklogBytes == 0 && pressure.Memory.Sorted == h.Stats().Memory.Buffered
	})
	require.Equal(t, status.Ready, h.State())
	require.Zero(t, h.Pressure().SpillBacklogBytes)

	h.disks[0].set(func() error { return errors.New("bad disk") })
	workertest.Await(t, "the store is full", func() bool {
		return h.try(h.plainPush(1, 1<<20)) != nil && h.State() == status.Full
	})
	pressure := h.Pressure()
	require.Greater(t, pressure.SpillBacklogBytes, 10<<20)
	require.Equal(t, h.Stats().Memory.Capacity, pressure.Memory.Capacity())

	mended := make(chan struct{})
	h.disks[0].set(func() error { <-mended; return nil })
	h.Tick()
	workertest.Await(t, "a spill is under way", func() bool { return h.Pressure().Memory.Spilling > 0 })
	close(mended)
	workertest.Await(t, "the backlog is gone", func() bool { return h.Pressure().SpillBacklogBytes == 0 })
	require.Equal(t, status.Ready, h.State())
}

func TestContentsKeepTheLargestOfAnyNumber(t *testing.T) {
	const applications, shufflesEach = 3 * status.MaxApplications, 10
	h := newHarness(t, 1, nil)
	for index := range applications {
		caller := NewCaller(protocol.Token{2, byte(index), byte(index >> 8)})
		_, err := h.Renew(caller, protocol.Lease{Name: fmt.Sprint(index)})
		require.NoError(t, err)
		h.mutex.Lock()
		for number := range uint64(shufflesEach) {
			_, err = h.findOrAddShuffleLocked(caller, number)
		}
		h.mutex.Unlock()
		require.NoError(t, err)
	}
	_, err := h.Renew(NewCaller(protocol.Token{3}), protocol.Lease{Dropped: []protocol.ShuffleRange{protocol.AllShuffles}})
	require.NoError(t, err)
	h.pushMebibytes(1)

	contents := h.Contents()
	require.Equal(t, applications+1, contents.ApplicationCount)
	require.Equal(t, applications*shufflesEach+1, contents.ShuffleCount)
	require.Len(t, contents.Applications, status.MaxApplications)
	require.Equal(t, testCaller.ID.String(), contents.Applications[0].ID)
	size := status.Size{MemoryBytes: int64(h.Stats().Memory.Buffered)}
	require.Equal(t, []status.Shuffle{{Number: testScope.Shuffle, Size: size}}, contents.Applications[0].Shuffles)
}

// The race detector and the harness's check for leaks do most of the asserting.
func TestViewsAreSafeBesidePushesSortsSpillsAndDrops(t *testing.T) {
	h := newHarness(t, 1, sortingOn)
	watching, stop := context.WithCancel(t.Context())
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() {
		for ticks := time.Tick(time.Millisecond); watching.Err() == nil; <-ticks {
			h.Pressure()
			h.Contents()
			h.Partitions(watching, testScope)
		}
	})
	for round := range 60 {
		h.push(h.keyedPush(uint32(round%5), nil))
		h.pushMebibytes(1)
		if round%7 == 0 {
			h.list(everything)
		}
	}
	require.Equal(t, 5, h.partitions().Count)
	_, err := h.Renew(testCaller, protocol.Lease{Dropped: []protocol.ShuffleRange{protocol.AllShuffles}})
	require.NoError(t, err)
	h.awaitEmpty()
	require.Empty(t, h.Contents().Applications)
}
