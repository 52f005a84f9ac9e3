package main

import (
	"bytes"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	testMetaBytes = 8
	testDataBytes = 100
)

func frameOf(kind protocol.Kind) []byte {
	frame := append(protocol.BeginFrame(nil), make([]byte, testMetaBytes)...)
	protocol.FinishFrame(frame, protocol.Header{Kind: kind, RequestID: 1, DataBytes: testDataBytes})
	return append(frame, make([]byte, testDataBytes)...)
}

// throughTrap passes requests through a proxy, and returns what arrives and whether the trap counts.
func throughTrap(t *testing.T, wanted *trap, sent []byte) (arrived []byte, counts bool) {
	t.Helper()
	wanted.outcome = make(chan bool, 1)
	p := &proxy{traps: &traps{armed: []*trap{wanted}}}
	var output bytes.Buffer
	require.Error(t, p.forward(&output, bytes.NewReader(sent), request, new(atomic.Int64)))
	return output.Bytes(), len(wanted.outcome) > 0 && <-wanted.outcome
}

func TestTrapsHarmTheirSpotAlone(t *testing.T) {
	list, push := frameOf(protocol.KindList), frameOf(protocol.KindPush)
	sent := slices.Concat(list, push, push)
	for part, middle := range map[part]int{
		inHeader: protocol.HeaderBytes / 2,
		inMeta:   protocol.HeaderBytes + testMetaBytes/2,
		inData:   protocol.HeaderBytes + testMetaBytes + testDataBytes/2,
	} {
		flipped := slices.Clone(sent)
		flipped[len(list)+middle] ^= 1
		cut := sent[:len(list)+middle]
		for harm, expected := range map[harm][]byte{flipBit: flipped, cutConnection: cut, silence: cut} {
			trap := &trap{spot: spot{protocol.KindPush, request, part}, harm: harm, position: 0.5}
			arrived, counts := throughTrap(t, trap, sent)
			require.Equal(t, expected, arrived, "harm %d in the %s", harm, part)
			require.True(t, counts)
		}
	}
}

func TestATrapThatMeetsNoWholeFrameDoesNotCount(t *testing.T) {
	push := frameOf(protocol.KindPush)
	arrived, counts := throughTrap(t, &trap{spot: spot{protocol.KindPush, reply, inData}}, push)
	require.Equal(t, push, arrived)
	require.False(t, counts)

	_, counts = throughTrap(t, &trap{spot: spot{protocol.KindPush, request, inData}}, push[:len(push)-1])
	require.False(t, counts)

	var idle traps
	require.False(t, idle.set(t.Context(), &trap{}, time.Millisecond))
	require.Empty(t, idle.armed)
}

func FuzzAProxyWithNoTrapChangesNothing(f *testing.F) {
	f.Add(slices.Concat(frameOf(protocol.KindPush), frameOf(protocol.KindFetch)))
	f.Fuzz(func(t *testing.T, sent []byte) {
		var arrived bytes.Buffer
		err := (&proxy{traps: new(traps)}).forward(&arrived, bytes.NewReader(sent), request, new(atomic.Int64))
		require.True(t, bytes.HasPrefix(sent, arrived.Bytes()))
		if err == io.EOF {
			require.Len(t, sent, arrived.Len())
		}
	})
}
