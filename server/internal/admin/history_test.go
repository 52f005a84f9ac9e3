package admin

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/status"
)

func TestHistoryHasTheRatesOfItsLastSamples(t *testing.T) {
	now := time.Unix(1e9, 0)
	history := NewHistory(now)
	var snapshot Snapshot
	for range 2 * historySamples {
		now = now.Add(2 * time.Second)
		snapshot.PushedBytes += 200
		snapshot.FetchedBytes += 400
		snapshot.SortedBytes += 600
		snapshot.SpilledBytes += 800
		history.Record(now, snapshot)
	}
	wanted := status.Sample{PushRate: 100, FetchRate: 200, SortRate: 300, SpillRate: 400}
	wanted.UnixMilliseconds = now.UnixMilli()
	require.Len(t, history.After(0), historySamples)
	require.Equal(t, []status.Sample{wanted}, history.After(now.UnixMilli()-2000))
	require.Equal(t, wanted, history.Current(now, status.Pressure{}))
}

func TestObservingARequestAllocatesNothing(t *testing.T) {
	metrics := NewMetrics("", nil)
	require.Zero(t, testing.AllocsPerRun(100, func() { metrics.Observe(protocol.KindPush, time.Millisecond) }))
}
