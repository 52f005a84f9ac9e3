package main

import (
	"slices"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

// trapLimit is how long a trap waits for its kind of frame.
const trapLimit = 3 * time.Second

// A spot that is listed more often is hit more often.
var (
	requestSpots = []spot{
		{protocol.KindPush, request, inHeader},
		{protocol.KindPush, request, inMeta},
		{protocol.KindPush, request, inData},
		{protocol.KindPush, request, inData},
		{protocol.KindPush, request, inData},
		{protocol.KindList, request, inMeta},
		{protocol.KindFetch, request, inMeta},
		{protocol.KindAppend, request, inMeta},
		{protocol.KindAppend, request, inData},
		{protocol.KindTail, request, inMeta},
		{protocol.KindHello, request, inMeta},
		{protocol.KindLease, request, inMeta},
	}
	replySpots = []spot{
		{protocol.KindPush, reply, inMeta},
		{protocol.KindList, reply, inMeta},
		{protocol.KindList, reply, inData},
		{protocol.KindList, reply, inData},
		{protocol.KindFetch, reply, inHeader},
		{protocol.KindFetch, reply, inData},
		{protocol.KindFetch, reply, inData},
		{protocol.KindFetch, reply, inData},
		{protocol.KindAppend, reply, inHeader},
		{protocol.KindTail, reply, inMeta},
		{protocol.KindTail, reply, inData},
		{protocol.KindHello, reply, inMeta},
	}
	// The worker has stored the push, and the writer will send it again.
	acknowledgementSpots = []spot{{protocol.KindPush, reply, inHeader}}
)

func onWire(harm harm, spots ...[]spot) func(*attempt) (string, error) {
	return func(a *attempt) (string, error) {
		trap := &trap{spot: pick(a.random, slices.Concat(spots...)), harm: harm, position: a.random.Float64()}
		if !a.traps.set(a.ctx, trap, trapLimit) {
			return "", nil
		}
		return trap.String(), nil
	}
}
