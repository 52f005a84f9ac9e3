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
