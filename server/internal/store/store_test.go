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
	require.EqualValues(t, protocol.NoPushes, h.Load(0))
	h.requireAllHeld()

	h.disks[0].set(nil)
	h.pushMebibytes(40)
	h.requireAllHeld()
}

func TestASpillThatHangsIsTakenOverByTheOtherDisk(t *testing.T) {
	h := newHarness(t, 2, nil)
	hung := make(chan struct{})
	defer close(hung)
	h.disks[0].set(func() error { <-hung; return nil })
	h.pushMebibytes(100)
	h.requireAllHeld()
	h.Tick()
	h.pass(hungAfter)
	require.EqualValues(t, 1, h.Stats().SpillErrors)
	require.NoError(t, h.Drain(t.Context()))
	h.requireAllHeld()
}

func TestReadsThatHangLeaveTurnsForReadsFromMemory(t *testing.T) {
	t.Parallel()
	h := newHarness(t, 1, nil)
	h.pushMebibytes(40)
	workertest.Await(t, "spilling ends", func() bool { return !h.mustSpill(0) })
	hung, answers := make(chan struct{}), make(chan error, 10)
	h.disks[0].set(func() error { <-hung; return nil })
	for range cap(answers) {
		go func() {
			_, err := h.listPage(everything)
			answers <- err
		}()
	}
	stuck := cap(h.readers) / 2
	for range cap(answers) - stuck {
		require.ErrorContains(t, <-answers, "the disk does not answer")
	}
	_, err := h.listPage(protocol.List{Shuffle: 99})
	require.NoError(t, err)
	close(hung)
	for range stuck {
		require.NoError(t, <-answers)
	}
	h.requireAllHeld()
}

func TestAReadErrorThatMayPassDeletesNothing(t *testing.T) {
	h := newHarness(t, 1, func(config *Config) { config.Lease = time.Hour })
	h.pushMebibytes(2)
	require.NoError(t, h.Drain(t.Context()))
	h.disks[0].set(func() error { return syscall.EMFILE })
	for range 2 {
		_, err := h.listPage(everything)
		require.Equal(t, protocol.StatusBusy, statusOf(t, err))
		require.ErrorContains(t, err, "too many open files")
		h.pass(unreadableAfter / 2)
	}
	require.Empty(t, h.list(everything), "a rerun must get past a file that keeps failing")
	h.disks[0].set(nil)
	h.pass(unreadableFor)
	h.requireAllHeld()
}

func TestADrainRefusesPushesAndLeavesEverythingInFiles(t *testing.T) {
	h := newHarness(t, 2, nil)
	h.pushMebibytes(30)
	late, receiver := h.plainPush(0, 10), h.NewPush()
	require.NoError(t, receiver.Begin(testCaller, late.meta, len(late.payload)))
	require.NoError(t, h.Drain(t.Context()))
	fill(receiver, late.payload)
	_, err := receiver.Finish()
	require.Error(t, err)
	require.Equal(t, protocol.StatusDraining, statusOf(t, h.try(late)))
	require.EqualValues(t, protocol.NoPushes, h.Load(0))
	h.restart()
	h.requireAllHeld()
}

func TestADrainWithNoWorkingDiskGivesUpAndSaysWhy(t *testing.T) {
	h := newHarness(t, 1, nil)
	h.pushMebibytes(1)
	h.disks[0].set(func() error { return syscall.ENOSPC })
	result := make(chan error, 1)
	go func() { result <- h.Drain(t.Context()) }()
	workertest.Await(t, "the drain ends", func() bool {
		h.elapsed.Add(int64(drainPatience))
		return len(result) > 0
	})
	require.ErrorContains(t, <-result, "data is still in memory: spilling to")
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
	require.NoError(t, receiver.Begin(testCaller, cut.meta, len(cut.payload)))
	fill(receiver, cut.payload[:1000])
	require.Empty(t, h.list(everything))
	receiver.Abort()
	h.awaitEmpty()
}

func TestAPushThatArrivesAcrossASpillIsSentAgainAndHarmsNothing(t *testing.T) {
	h := newHarness(t, 1, nil)
	h.push(h.plainPush(0, 10))
	slow, receiver := h.plainPush(0, 1<<20), h.NewPush()
	require.NoError(t, receiver.Begin(testCaller, slow.meta, len(slow.payload)))
	h.pushMebibytes(60)
	fill(receiver, slow.payload)
	_, err := receiver.Finish()
	require.Equal(t, protocol.StatusBusy, statusOf(t, err))
	h.requireAllHeld()
}

func TestADroppedShuffleIsFreedAndRefusesPushes(t *testing.T) {
	h := newHarness(t, 1, nil)
	h.pushMebibytes(50)
	_, err := h.Renew(testCaller, protocol.Lease{Dropped: []protocol.ShuffleRange{{First: 0, Last: 4}}})
	require.NoError(t, err)
	_, err = h.Renew(NewCaller(protocol.Token{2}), protocol.Lease{Dropped: []protocol.ShuffleRange{protocol.AllShuffles}})
	require.NoError(t, err)
	h.requireAllHeld()

	_, err = h.Renew(testCaller, protocol.Lease{Dropped: []protocol.ShuffleRange{{First: 5, Last: 5}}})
	require.NoError(t, err)
	h.awaitEmpty()
	require.Equal(t, protocol.StatusDropped, statusOf(t, h.try(h.plainPush(0, 1))))
}

func TestDataLivesAsLongAsItsLeaseIsRenewed(t *testing.T) {
	h := newHarness(t, 1, nil)
	h.pushMebibytes(50)
	for range 3 {
		h.pass(testLease - time.Second)
		length, err := h.Renew(testCaller, protocol.Lease{})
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
