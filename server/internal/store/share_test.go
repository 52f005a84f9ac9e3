package store

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/protocol"
)

func TestAnApplicationThatFillsTheMemoryLeavesRoomForAnother(t *testing.T) {
	h := newHarness(t, 1, func(config *Config) { config.MemoryBytes = 128 << 20 })
	h.disks[0].set(func() error { return syscall.ENOSPC })
	for bytes := 1 << 20; bytes > 0; bytes /= 16 {
		for tries := 0; tries < 1000 && h.try(h.plainPush(0, bytes)) == nil; {
			tries++
		}
	}
	require.Error(t, h.try(h.plainPush(0, 1<<20)))

	for range 4 {
		push, receiver := h.plainPush(0, 1<<20), h.NewPush()
		require.NoError(t, receiver.Begin(NewCaller(protocol.Token{9}), push.meta, len(push.payload)))
		defer receiver.Abort()
	}
}

func TestTheQuotaCountsPushesOnTheirWayAndEmptyBatches(t *testing.T) {
	h := newHarness(t, 1, func(config *Config) { config.QuotaBytes = 1 << 20 })
	push, receiver := h.plainPush(0, 600_000), h.NewPush()
	require.NoError(t, receiver.Begin(testCaller, push.meta, len(push.payload)))
	require.Equal(t, protocol.StatusQuota, statusOf(t, h.try(h.plainPush(0, 600_000))))
	receiver.Abort()

	var err error
	for tries := 0; err == nil && tries < 1<<15; tries++ {
		err = h.try(h.plainPush(0, 0))
	}
	require.Equal(t, protocol.StatusQuota, statusOf(t, err))
}
