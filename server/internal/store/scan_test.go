package store

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

// stubbornDisk fails so many removals.
type stubbornDisk struct {
	spill.FileSystem
	refusals atomic.Int32
}

func (d *stubbornDisk) Remove(name string) error {
	if d.refusals.Add(-1) >= 0 {
		return syscall.EIO
	}
	return d.FileSystem.Remove(name)
}

func (h *harness) awaitRescans(what string, condition func() bool) {
	workertest.Await(h.t, what, func() bool {
		_, err := h.Renew(testCaller, protocol.Lease{})
		require.NoError(h.t, err)
		h.pass(rescanInterval)
		return condition()
	})
}

func TestAFileThatCannotBeRemovedAtFirstGoesLater(t *testing.T) {
	stubborn := new(stubbornDisk)
	h := newHarness(t, 1, func(config *Config) { stubborn.FileSystem, config.Local[0] = config.Local[0], stubborn })
	h.pushMebibytes(1)
	require.NoError(t, h.Drain(t.Context()))
	stubborn.refusals.Store(3)
	_, err := h.Renew(testCaller, protocol.Lease{Dropped: []protocol.ShuffleRange{{Last: testScope.Shuffle}}})
	require.NoError(t, err)
	h.awaitRescans("the file is removed", func() bool { return h.files() == 0 })
}

func TestAFileThatCannotBeReadAtAStartIsServedOnceItCan(t *testing.T) {
	h := newHarness(t, 1, nil)
	h.pushMebibytes(1)
	require.NoError(t, h.Drain(t.Context()))
	h.disks[0].set(func() error { return syscall.EIO })
	h.restart()
	require.Empty(t, h.list(everything))
	h.disks[0].set(nil)
	h.awaitRescans("the file is found", func() bool { return len(h.list(everything)) > 0 })
	h.requireAllHeld()
}

func TestASegmentWithFilesOnTwoDisksIsServedOnce(t *testing.T) {
	h := newHarness(t, 2, nil)
	h.pushMebibytes(1)
	require.NoError(t, h.Drain(t.Context()))
	for index, disk := range h.disks {
		infos, err := disk.List(".")
		require.NoError(t, err)
		if len(infos) > 0 {
			name := infos[0].Name
			require.NoError(t, os.Link(filepath.Join(disk.String(), name), filepath.Join(h.disks[1-index].String(), name)))
			break
		}
	}
	h.restart()
	h.requireAllHeld()
	require.Equal(t, 1, h.files())
}

func TestTheCountsOfAnyNumberOfPartitionsAreBoundedAndStillFindTheLargeOne(t *testing.T) {
	const large, limitBytes = 7, 1 << 20
	var sizes partitionSizes
	var oversized []uint32
	for first := uint32(0); first < 20*maxCountedPartitions; first += 1000 {
		push := protocol.PushHeader{}.Append(nil)
		push = protocol.AppendPushEntry(push, &protocol.Batch{Partition: large, StoredBytes: 4000})
		for partition := range uint32(1000) {
			push = protocol.AppendPushEntry(push, &protocol.Batch{Partition: first + partition, StoredBytes: 10})
		}
		oversized = sizes.add(oversized[:0], push, 14_000, limitBytes)
		require.LessOrEqual(t, len(sizes.bytes), maxCountedPartitions)
	}
	require.Equal(t, []uint32{large}, oversized)
}

// oneMark lists one name.
type oneMark struct {
	spill.FileSystem
	name string
}

func (o oneMark) List(string) ([]spill.Info, error) {
	return []spill.Info{{Name: o.name}}, nil
}

// FuzzMark requires that only a name which a worker would give counts as a mark, since marks get removed.
func FuzzMark(f *testing.F) {
	f.Add(fmt.Sprintf(markFormat, 1, 2, 300_000))
	f.Add("a-b-1.txt")
	f.Add(fmt.Sprintf(markFormat, 1, 2, math.MaxInt64))
	f.Fuzz(func(t *testing.T, name string) {
		marks, err := (&sharedStorage{disk: &disk{FileSystem: oneMark{name: name}}}).marks()
		require.NoError(t, err)
		for _, mark := range marks {
			require.Equal(t, name, fmt.Sprintf(markFormat, mark.workerID, mark.startID, mark.lease.Milliseconds()))
		}
	})
}
