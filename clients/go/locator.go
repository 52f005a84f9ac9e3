package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/shuttle-rss/shuttle/protocol"
)

// ErrLost says that no complete copy of the expected streams remains. Run their maps again.
var ErrLost = errors.New("shuffle data is lost")

// locator lists workers' tables until a ledger is complete.
type locator struct {
	ctx      context.Context
	shuffle  *Shuffle
	expected []Stream
	ledger   *ledger
	// sortedRuns have accepted batches. Once committed is set, no more are taken: a merge cannot add any.
	sortedRuns []sortedRun
	committed  bool
	request    protocol.List
	// isHome says, for each of the shuffle's workers, whether an expected stream has its home there.
	isHome []bool
	// damaged copies are never accepted again.
	damaged map[place]bool
	page    []byte
}

// sortedRun is a sorted run, and which of its batches the ledger accepted there.
type sortedRun struct {
	place
	table    protocol.Table
	accepted []bool
}

func newLocator(ctx context.Context, shuffle *Shuffle, expected []Stream) *locator {
	l := &locator{
		ctx:      ctx,
		shuffle:  shuffle,
		expected: expected,
		ledger:   newLedger(expected),
		request:  protocol.List{Shuffle: shuffle.number, FirstPartition: math.MaxUint32, FirstMap: math.MaxUint32},
		isHome:   make([]bool, len(shuffle.workers)),
		damaged:  make(map[place]bool),
	}
	for _, stream := range expected {
		l.isHome[shuffle.home(stream.Partition)] = true
		l.request.FirstPartition = min(l.request.FirstPartition, stream.Partition)
		l.request.EndPartition = max(l.request.EndPartition, stream.Partition+1)
		l.request.FirstMap = min(l.request.FirstMap, stream.Attempt.Map)
		l.request.EndMap = max(l.request.EndMap, stream.Attempt.Map+1)
	}
	return l
}

// locate returns when the ledger is complete. It waits for workers that fail only if the others do
// not have the data.
func (l *locator) locate() error {
	var waiting stall
	var givenUp []error
	for unlisted := l.askingOrder(); !l.ledger.complete(); {
		if len(unlisted) == 0 {
			lost := fmt.Errorf("%w: in shuffle %d, %s", ErrLost, l.shuffle.number, l.ledger.shortfall())
			return errors.Join(lost, errors.Join(givenUp...))
		}
		worker := unlisted[0]
		unlisted = unlisted[1:]
		err := worker.call(l.ctx, func(connection *connection) error { return l.list(worker, connection) })
		// A worker that answers at all may well have the data, so it is no evidence of loss.
		_, answered := errors.AsType[*protocol.Error](err)
		switch {
		case err == nil:
		case l.ctx.Err() != nil || protocol.RemedyFor(err) == protocol.CallersMistake:
			return err
		case !answered && worker.givenUp():
			givenUp = append(givenUp, err)
		case waiting.outlasts(l.shuffle.client.config.Timeout):
			return fmt.Errorf("cannot list shuffle %d: %w", l.shuffle.number, err)
		default:
			unlisted = append(unlisted, worker)
			if err := waiting.backOff(l.ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// askingOrder puts the homes first, and suspect workers last.
func (l *locator) askingOrder() []*worker {
	var homes, others, suspects []*worker
	for index, worker := range l.shuffle.workers {
		switch {
		case worker.suspect():
			suspects = append(suspects, worker)
		case l.isHome[index]:
			homes = append(homes, worker)
		default:
			others = append(others, worker)
		}
	}
	return slices.Concat(homes, others, suspects)
}

func (l *locator) list(worker *worker, connection *connection) error {
	for request := l.request; ; {
		reply, err := connection.roundTrip(protocol.KindList, request.Append(connection.beginFrame()))
		if err != nil {
			return err
		}
		if request.Cursor, err = protocol.ParseListReply(reply.meta); err != nil {
			return err
		}
		l.page = slices.Grow(l.page[:0], reply.dataBytes)[:reply.dataBytes]
		if err := connection.read(l.page); err != nil {
			return err
		}
		if err := l.offerPage(worker); err != nil || request.Cursor == 0 {
			return err
		}
	}
}

func (l *locator) offerPage(worker *worker) error {
	for rest := l.page; len(rest) > 0; {
		table, err := protocol.ParseTable(rest, l.shuffle.seed)
		if err != nil {
			return err
		}
		rest = rest[len(table):]
		if at := (place{worker: worker, run: table.Run()}); table.Chunks() == 0 {
			l.offerRaw(table, at)
		} else if !l.committed && !l.damaged[at] {
			l.offerSorted(table, at)
		}
	}
	return nil
}

func (l *locator) offerRaw(table protocol.Table, at place) {
	at.offset = uint64(len(table))
	for index := range table.Len() {
		batch := table.Batch(index)
		if !l.damaged[at] {
			l.ledger.offer(batch, at)
		}
		at.offset += uint64(batch.StoredBytes)
	}
}

func (l *locator) offerSorted(table protocol.Table, at place) {
	accepted := make([]bool, table.Len())
	for index := range accepted {
		accepted[index] = l.ledger.offer(table.Batch(index), at)
	}
	if slices.Contains(accepted, true) {
		l.sortedRuns = append(l.sortedRuns, sortedRun{place: at, table: slices.Clone(table), accepted: accepted})
	}
}

// explain makes the error for a read that cannot go on: [ErrLost] only if no other could either.
func (l *locator) explain(cause error) error {
	fresh := newLocator(l.ctx, l.shuffle, l.expected)
	fresh.damaged = l.damaged
	if err := fresh.locate(); err != nil {
		return fmt.Errorf("%w\nafter: %s", err, cause.Error())
	}
	return fmt.Errorf("the read of shuffle %d must start again, from other copies: %s", l.shuffle.number, cause.Error())
}
