package store

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
)

func sharing(shared *faultyDisk, workerID uint64) func(*Config) {
	return func(config *Config) {
		config.Shared = shared
		config.WorkerID = workerID
	}
}

func sharedFiles(t *testing.T, shared *faultyDisk) []string {
	paths, err := filepath.Glob(filepath.Join(shared.String(), testCaller.directory, "*", "*"))
	require.NoError(t, err)
	return paths
}

// passRound lets a third of a lease go by, and does what the store's goroutine would. The stores'
// own clocks never say that a round is due, since only leases are told of the time.
func (h *harness) passRound() {
	h.elapsed.Add(int64(h.config.Lease / roundsPerLease))
	h.expireLeases(h.config.Now())
	if h.shared.round() == nil {
		require.NoError(h.t, h.shared.tidy())
	}
}

// fillAndDrain pushes without ticks, so that no round runs in the background.
func (h *harness) fillAndDrain() {
	for range 5 {
		require.NoError(h.t, h.try(h.plainPush(0, 1<<20)))
	}
	require.NoError(h.t, h.Drain(h.t.Context()))
}

func TestSharedStorageTakesOnlyWhatLocalDisksCannot(t *testing.T) {
	shared := newFaultyDisk(t)
	h := newHarness(t, 2, sharing(shared, 1))
	h.disks[0].set(func() error { return syscall.ENOSPC })
	h.pushMebibytes(60)
	require.Empty(t, sharedFiles(t, shared))
	h.disks[1].set(func() error { return syscall.ENOSPC })
	h.pushMebibytes(60)
	require.NotEmpty(t, sharedFiles(t, shared))
	h.disks[1].set(nil)
	h.requireAllHeld()

	_, err := h.Renew(testCaller, protocol.Lease{Dropped: []protocol.ShuffleRange{protocol.AllShuffles}})
	require.NoError(t, err)
	workertest.Await(t, "the application's directory is removed", func() bool {
		_, err := os.Stat(filepath.Join(shared.String(), testCaller.directory))
		return os.IsNotExist(err)
	})
}

func TestARestartFindsItsOwnSharedFilesAndOthersOnlyWhenAsked(t *testing.T) {
	shared := newFaultyDisk(t)
	writer, other := newHarness(t, 0, sharing(shared, 1)), newHarness(t, 0, sharing(shared, 2))
	writer.fillAndDrain()
	directory := filepath.Dir(sharedFiles(t, shared)[0])
	ownHalf := filepath.Join(directory, "0000000000000001-00000000000000aa.0000000000000000.tmp")
	otherHalf := filepath.Join(directory, "0000000000000003-00000000000000bb.0000000000000000.tmp")
	for _, path := range []string{ownHalf, otherHalf} {
		require.NoError(t, os.WriteFile(path, []byte("half"), 0o600))
	}
	writer.restart()
	writer.requireAllHeld()
	require.NoFileExists(t, ownHalf)
	require.FileExists(t, otherHalf)
	require.NoError(t, writer.Health())

	request := everything
	require.Empty(t, other.list(request))
	request.Shared = true
	require.Equal(t, writer.pushed, other.held(other.list(request)))
	require.Empty(t, other.list(everything))
	page, err := other.listPage(request)
	require.NoError(t, err)
	require.Equal(t, protocol.Location{WorkerID: 1}, page.Locations[0])
}

func TestALiveApplicationsFilesAreNeverSweptAndADeadOnesAre(t *testing.T) {
	shared := newFaultyDisk(t)
	dead, cutOff, renewed := newHarness(t, 0, sharing(shared, 1)), newHarness(t, 0, sharing(shared, 2)),
		newHarness(t, 0, sharing(shared, 3))
	dead.fillAndDrain()
	files := sharedFiles(t, shared)
	stranger := filepath.Join(shared.String(), "notes", "0000000000000005")
	require.NoError(t, os.MkdirAll(stranger, 0o700))
	live := func(rounds int) {
		for range rounds {
			_, err := renewed.Renew(testCaller, protocol.Lease{})
			require.NoError(t, err)
			renewed.passRound()
			cutOff.passRound()
		}
		require.Equal(t, files, sharedFiles(t, shared))
	}
	live(3 * staleRounds)
	shared.set(func() error { return syscall.EROFS })
	live(3 * staleRounds)
	shared.set(nil)
	cutOff.passRound()
	live(staleRounds)

	for range staleRounds + 1 {
		cutOff.passRound()
	}
	require.NoDirExists(t, filepath.Join(shared.String(), testCaller.directory))
	require.DirExists(t, stranger)
}

func TestADeadWorkersFilesOfADroppedShuffleAreRemoved(t *testing.T) {
	shared := newFaultyDisk(t)
	alive, dead := newHarness(t, 0, sharing(shared, 2)), newHarness(t, 0, sharing(shared, 1))
	dead.fillAndDrain()
	_, err := alive.Renew(testCaller, protocol.Lease{Dropped: []protocol.ShuffleRange{{First: 5, Last: 5}}})
	require.NoError(t, err)
	alive.passRound()
	alive.passRound()
	require.Empty(t, sharedFiles(t, shared))
}

func TestTwoWorkersWithOneIdentityBothFindOut(t *testing.T) {
	shared := newFaultyDisk(t)
	first, second := newHarness(t, 0, sharing(shared, 1)), newHarness(t, 0, sharing(shared, 1))
	first.passRound()
	second.passRound()
	require.ErrorIs(t, first.Health(), errIdentityTaken)
	require.ErrorIs(t, second.Health(), errIdentityTaken)
	for range roundsPerLease {
		second.passRound()
	}
	require.NoError(t, second.Health())
}

func TestAWorkerWithAShortLeaseWaitsForTheLongest(t *testing.T) {
	shared := newFaultyDisk(t)
	hasty := newHarness(t, 0, func(config *Config) {
		sharing(shared, 2)(config)
		config.Lease = testLease / 10
	})
	newHarness(t, 0, sharing(shared, 1)).fillAndDrain()
	for range 10 * staleRounds {
		hasty.passRound()
	}
	require.NotEmpty(t, sharedFiles(t, shared))
	hasty.passRound()
	require.Empty(t, sharedFiles(t, shared))
}

func TestASharedFileThatStaysUnreadableDoesNotBlockItsShuffle(t *testing.T) {
	shared := newFaultyDisk(t)
	h := newHarness(t, 0, sharing(shared, 1))
	h.fillAndDrain()
	path := sharedFiles(t, shared)[0]
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	// The file seems to have another format, with a checksum of its own.
	content[len(content)-16] ^= 3
	content[len(content)-12] ^= 1
	require.NoError(t, os.WriteFile(path, content, 0o600))
	h.restart()
	for range minFailures - 1 {
		_, err := h.listPage(everything)
		require.ErrorContains(t, err, "has format 2")
		h.elapsed.Add(int64(unreadableAfter / 2))
	}
	require.Len(t, h.held(h.list(everything)), 2)
}

func TestASpillThatWakesUpLateCannotPublishAnothersHalfWrittenFile(t *testing.T) {
	shared := newFaultyDisk(t)
	h := newHarness(t, 0, sharing(shared, 1))
	require.NoError(t, h.try(h.plainPush(0, 100)))
	// A spill is a create, a write, a close and a rename. The first hangs in its rename, and the second
	// in its write.
	var operations atomic.Int32
	first, second := make(chan struct{}), make(chan struct{})
	defer close(second)
	shared.set(func() error {
		switch operations.Add(1) {
		case 4:
			<-first
		case 6:
			<-second
		}
		return nil
	})
	drained := make(chan error)
	go func() { drained <- h.Drain(t.Context()) }()
	workertest.Await(t, "the first spill hangs", func() bool { return operations.Load() == 4 })
	for _, spiller := range h.spillers {
		spiller.watch(h.config.Now())
	}
	for _, spiller := range h.spillers {
		h.mutex.Lock()
		busy := spiller.current != nil
		h.mutex.Unlock()
		if busy {
			spiller.watch(h.config.Now().Add(hungAfter))
			break
		}
	}
	workertest.Await(t, "the second spill hangs", func() bool { return operations.Load() == 6 })
	close(first)
	require.NoError(t, <-drained)
	h.requireAllHeld()
}
