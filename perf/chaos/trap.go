package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

type direction string

const (
	request direction = "request"
	reply   direction = "reply"
)

type part string

const (
	inHeader part = "header"
	inMeta   part = "meta"
	inData   part = "data"
)

// harm is what a trap does at its byte.
type harm int

const (
	flipBit harm = iota
	cutConnection
	// silence passes on nothing more, and leaves the connection open.
	silence
)

var errCut = errors.New("the connection was cut")

// spot is one part of one kind of frame.
type spot struct {
	kind      protocol.Kind
	direction direction
	part      part
}

func (s spot) String() string {
	return fmt.Sprintf("the %s of a %s %s", s.part, frameNames[s.kind], s.direction)
}

var frameNames = map[protocol.Kind]string{
	protocol.KindHello: "Hello", protocol.KindLease: "Lease", protocol.KindPush: "Push", protocol.KindList: "List",
	protocol.KindFetch: "Fetch", protocol.KindAppend: "Append", protocol.KindTail: "Tail",
}

// span says where the spot is in a frame.
func (s spot) span(header protocol.Header) (start, length int) {
	switch s.part {
	case inHeader:
		return 0, protocol.HeaderBytes
	case inMeta:
		return protocol.HeaderBytes, header.MetaBytes
	default:
		return protocol.HeaderBytes + header.MetaBytes, header.DataBytes
	}
}

// trap harms the next frame that has its spot.
type trap struct {
	spot
	harm harm
	// position is that of the bit in the spot, from 0 to below 1.
	position float64

	// outcome says whether the frame got as far as the harm.
	outcome chan bool
}

// spring passes on a frame, and harms it. An error ends the connection.
func (t *trap) spring(to io.Writer, from io.Reader, header protocol.Header) error {
	frame := make([]byte, protocol.HeaderBytes+header.MetaBytes+header.DataBytes)
	start, length := t.span(header)
	bit := start*8 + int(t.position*float64(length*8))
	_, err := io.ReadFull(from, frame)
	if t.harm == flipBit {
		frame[bit/8] ^= 1 << (bit % 8)
	} else {
		frame = frame[:bit/8]
	}
	if err == nil {
		_, err = to.Write(frame)
	}
	t.outcome <- err == nil

	if err != nil || t.harm == flipBit {
		return err
	}
	if t.harm == silence {
		// This ends when either side gives up.
		_, _ = io.Copy(io.Discard, from)
	}
	return errCut
}

// traps are those that wait for a frame, at any proxy.
type traps struct {
	mutex sync.Mutex
	armed []*trap
}

// set waits for a trap to spring, and says whether it did within the limit.
func (t *traps) set(ctx context.Context, wanted *trap, limit time.Duration) bool {
	wanted.outcome = make(chan bool, 1)
	t.mutex.Lock()
	t.armed = append(t.armed, wanted)
	t.mutex.Unlock()

	disarm := time.AfterFunc(limit, func() {
		if t.remove(func(armed *trap) bool { return armed == wanted }) != nil {
			wanted.outcome <- false
		}
	})
	defer disarm.Stop()
	select {
	case sprung := <-wanted.outcome:
		return sprung
	case <-ctx.Done():
		return false
	}
}

// take returns the trap that a frame runs into, or nil. A refusal carries no data, and is let through.
func (t *traps) take(direction direction, header protocol.Header) *trap {
	return t.remove(func(armed *trap) bool {
		_, length := armed.span(header)
		return armed.kind == header.Kind && armed.direction == direction && length > 0 && header.Status == protocol.StatusOK
	})
}

func (t *traps) remove(matches func(*trap) bool) *trap {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	index := slices.IndexFunc(t.armed, matches)
	if index < 0 {
		return nil
	}
	removed := t.armed[index]
	t.armed = slices.Delete(t.armed, index, index+1)
	return removed
}
