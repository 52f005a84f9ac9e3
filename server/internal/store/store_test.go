package store

import (
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
)

func TestFarMoreThanMemorySpillsToAllDisksAndReadsBack(t *testing.T) {
	h := newHarness(t, 2, nil)
	h.pushMebibytes(200)
	h.requireAllHeld()
	require.Greater(t, h.Stats().SpilledBytes, uint64(160<<20))
	for _, disk := range h.disks {
		names, err := disk.List(".")
		require.NoError(t, err)
		require.NotEmpty(t, names)
	}
}

func TestListingsPageAndKeepToTheirRanges(t *testing.T) {
	h := newHarness(t, 1, nil)
	for index := range 3 * pageTables {
		h.push(h.plainPush(uint32(index*2700), index%50))
	}
	h.requireAllHeld()
	tables := h.list(protocol.List{FirstPartition: 2700, EndPartition: 27000, FirstMap: 5, EndMap: 1000})
	require.Len(t, tables, 6)
	require.EqualValues(t, 5, tables[0].Batch(0).Map)
}

func TestAPartitionWithTooManyBatchesIsCutIntoRuns(t *testing.T) {
	h := newHarness(t, 1, nil)
	for range protocol.MaxRunBatches + 1 {
		h.push(h.plainPush(0, 3))
	}
	require.Len(t, h.list(everything), 2)
	h.requireAllHeld()
}

func TestAListedRunReadsTheSameAfterItSpills(t *testing.T) {
	h := newHarness(t, 1, nil)
	h.pushMebibytes(3)
	tables := h.list(everything)
	before := h.held(tables)
	h.pushMebibytes(40)
	h.mutex.Lock()
	require.Nil(t, h.applications[testScope.Application].shuffles[testScope.Shuffle].segments[0].inMemory())
	h.mutex.Unlock()
	require.Equal(t, before, h.held(tables))
}

func TestAFullDiskPushesBackAndLosesNothing(t *testing.T) {
	h := newHarness(t, 1, nil)
	h.disks[0].set(func() error { return syscall.ENOSPC })
	var err error
	workertest.Await(t, "the worker says that it is full", func() bool {
		err = h.try(h.plainPush(0, 1<<20))
		return err != nil && statusOf(t, err) == protocol.StatusFull
	})
	require.ErrorContains(t, err, "no space left on device")
	require.ErrorContains(t, err, h.disks[0].String())
	h.requireAllHeld()

	h.disks[0].set(nil)
	h.pushMebibytes(40)
	h.requireAllHeld()
}

func TestAHungDiskBlocksNeitherReadsNorTheOtherDisk(t *testing.T) {
	h := newHarness(t, 2, nil)
	hung := make(chan struct{})
	defer close(hung)
	h.disks[0].set(func() error { <-hung; return nil })
	h.pushMebibytes(100)
	h.requireAllHeld()
}

func TestFailingAnyOneOperationOfASpillLosesAndLeaksNothing(t *testing.T) {
	// A spill is a create, seven writes, a close and a rename.
	for failing := range int32(12) {
		t.Run("", func(t *testing.T) {
			h := newHarness(t, 1, nil)
			var operations atomic.Int32
			h.disks[0].set(func() error {
				if operations.Add(1) == failing+1 {
					return syscall.EIO
				}
				return nil
			})
			h.pushMebibytes(40)
			h.requireAllHeld()
			require.EqualValues(t, 1, h.Stats().SpillErrors)
		})
	}
}

func TestAPushIsStoredWholeOrNotAtAll(t *testing.T) {
	h := newHarness(t, 1, nil)
	damaged := h.plainPush(0, 100_000)
	damaged.payload = slices.Clone(damaged.payload)
	damaged.payload[99_999] ^= 1
	require.Equal(t, protocol.StatusCorrupt, statusOf(t, h.try(damaged)))

	cut, receiver := h.plainPush(0, 1<<20), h.NewPush()
	require.NoError(t, receiver.Begin(testScope.Application, cut.meta, len(cut.payload)))
	fill(receiver, cut.payload[:1000])
	require.Empty(t, h.list(everything))
	receiver.Abort()
	h.awaitEmpty()
}

func TestAPushThatArrivesAcrossASpillIsSentAgainAndHarmsNothing(t *testing.T) {
	h := newHarness(t, 1, nil)
	h.push(h.plainPush(0, 10))
	slow, receiver := h.plainPush(0, 1<<20), h.NewPush()
	require.NoError(t, receiver.Begin(testScope.Application, slow.meta, len(slow.payload)))
	h.pushMebibytes(60)
	fill(receiver, slow.payload)
	require.Equal(t, protocol.StatusBusy, statusOf(t, receiver.Finish()))
	h.requireAllHeld()
}

func TestADroppedShuffleIsFreedAndRefusesPushes(t *testing.T) {
	h := newHarness(t, 1, nil)
	h.pushMebibytes(50)
	_, err := h.Renew(testScope.Application, protocol.Lease{Dropped: []protocol.ShuffleRange{{First: 0, Last: 4}}})
	require.NoError(t, err)
	_, err = h.Renew(protocol.ApplicationID{2}, protocol.Lease{Dropped: []protocol.ShuffleRange{protocol.AllShuffles}})
	require.NoError(t, err)
	h.requireAllHeld()

	_, err = h.Renew(testScope.Application, protocol.Lease{Dropped: []protocol.ShuffleRange{{First: 5, Last: 5}}})
	require.NoError(t, err)
	h.awaitEmpty()
	require.Equal(t, protocol.StatusDropped, statusOf(t, h.try(h.plainPush(0, 1))))
}

func TestDataLivesAsLongAsItsLeaseIsRenewed(t *testing.T) {
	h := newHarness(t, 1, nil)
	h.pushMebibytes(50)
	for range 3 {
		h.pass(testLease - time.Second)
		length, err := h.Renew(testScope.Application, protocol.Lease{})
		require.NoError(t, err)
		require.Equal(t, testLease, length)
	}
	h.requireAllHeld()
	h.pass(testLease)
	h.awaitEmpty()
	require.Zero(t, h.Stats().Applications)
}

func TestARestartServesTheOldFilesForOneLease(t *testing.T) {
	h := newHarness(t, 2, nil)
	h.pushMebibytes(80)
	h.restart()
	h.pass(testLease - time.Second)
	held := h.held(h.list(everything))
	require.Greater(t, len(held), 40)
	for key, payload := range held {
		require.True(t, slices.Equal(h.pushed[key], payload))
	}
}

func TestADamagedFileIsLeftOutOfListings(t *testing.T) {
	for name, damage := range map[string]func(file *os.File, size int64) error{
		"table":     func(file *os.File, _ int64) error { _, err := file.WriteAt([]byte("x"), 30); return err },
		"directory": func(file *os.File, size int64) error { _, err := file.WriteAt([]byte("x"), size-70); return err },
		"cut short": func(file *os.File, size int64) error { return file.Truncate(size / 2) },
		"removed":   func(file *os.File, _ int64) error { return os.Remove(file.Name()) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, 1, nil)
			h.pushMebibytes(40)
			paths, err := filepath.Glob(filepath.Join(h.disks[0].String(), "*.spill"))
			require.NoError(t, err)
			file, err := os.OpenFile(paths[0], os.O_RDWR, 0)
			require.NoError(t, err)
			info, err := file.Stat()
			require.NoError(t, err)
			require.NoError(t, damage(file, info.Size()))
			require.NoError(t, file.Close())

			require.Len(t, h.held(h.list(everything)), 37)
			require.EqualValues(t, 1, h.Stats().DamagedFiles)
		})
	}
}

func TestFetchesOfWhatIsNotThereAreRefused(t *testing.T) {
	h := newHarness(t, 1, nil)
	h.push(h.plainPush(0, 10))
	table := h.list(everything)[0]
	run := table.Run()
	for wanted, status := range map[protocol.Range]protocol.Status{
		{Run: protocol.RunID{Segment: run.Segment + 1}}:        protocol.StatusMissing,
		{Run: protocol.RunID{Segment: run.Segment, Number: 1}}: protocol.StatusMissing,
		{Run: run, Offset: uint64(len(table)), Bytes: 11}:      protocol.StatusMalformed,
		{Run: run, Offset: 1<<64 - 1, Bytes: 2}:                protocol.StatusMalformed,
	} {
		_, err := h.fetch(wanted)
		require.Equal(t, status, statusOf(t, err))
	}
}
