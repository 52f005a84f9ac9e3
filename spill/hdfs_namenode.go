package spill

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

const (
	// stallsPerTimeout leaves a call the time to try other nodes after one that is silent.
	stallsPerTimeout = 3
	watchdogGrace    = 200 * time.Millisecond
	// linkLifetime is well below that of the data encryption key, which the library never refreshes.
	linkLifetime    = time.Hour
	maxStraySockets = 8

	firstPause   = time.Millisecond
	longestPause = 500 * time.Millisecond
)

// namenodes keeps a working link to whichever namenode of a cluster is active.
type namenodes struct {
	config   HDFSConfig
	options  hdfs.ClientOptions
	lifetime context.Context
	close    context.CancelFunc

	// turn is a mutex that a call can stop waiting for.
	turn    chan struct{}
	current *link
	dials   int
}

func newNamenodes(config HDFSConfig, options hdfs.ClientOptions) *namenodes {
	lifetime, cancel := context.WithCancel(context.Background())
	return &namenodes{config: config, options: options, lifetime: lifetime, close: cancel, turn: make(chan struct{}, 1)}
}

func (n *namenodes) deadline() time.Time {
	return time.Now().Add(n.config.Timeout)
}

// call runs an operation, and repeats it on a new link if no namenode answered. With several
// namenodes it waits out a failover. A sole namenode gets a second try, for a stale connection.
func (n *namenodes) call(deadline time.Time, operation func(*link) error) error {
	var pause backoff
	for try := 1; ; try++ {
		err := n.callOnce(deadline, operation)
		if err == nil || isFinal(err) {
			return err
		}
		hopeless := len(n.options.Addresses) == 1 && try > 1 && !isNotReady(err)
		if hopeless || !pause.wait(deadline) {
			return err
		}
	}
}

func (n *namenodes) callOnce(deadline time.Time, operation func(*link) error) error {
	link, err := n.acquire(deadline)
	if err != nil {
		return err
	}
	defer link.release()
	err = link.run(deadline, func() error { return operation(link) })
	if err != nil && !isFinal(err) && !isNotReady(err) {
		link.failed.Store(true)
	}
	return err
}

// acquire returns a link, which the caller must release.
func (n *namenodes) acquire(deadline time.Time) (*link, error) {
	select {
	case n.turn <- struct{}{}:
		defer func() { <-n.turn }()
	case <-time.After(time.Until(deadline)):
		return nil, fmt.Errorf("waiting for a connection to the namenode: %w", os.ErrDeadlineExceeded)
	}
	if n.lifetime.Err() != nil {
		return nil, fs.ErrClosed
	}
	if n.current != nil && !n.current.isUsable() {
		n.current.release()
		n.current = nil
	}
	if n.current == nil {
		var err error
		if n.current, err = n.dial(deadline); err != nil {
			return nil, err
		}
	}
	return n.current.retain(), nil
}

func (n *namenodes) dial(deadline time.Time) (_ *link, err error) {
	options := n.options
	// The library stops at the first namenode that accepts a connection, even if it then says nothing.
	first := n.dials % len(options.Addresses)
	options.Addresses = slices.Concat(options.Addresses[first:], options.Addresses[:first])
	n.dials++
	if options.KerberosClient != nil {
		if options.KerberosClient, err = n.config.kerberosClient(); err != nil {
			return nil, credentialsError{err}
		}
	}
	return dialLink(n.lifetime, options, n.config.Timeout/stallsPerTimeout, deadline)
}

// backoff spaces tries out, with pauses that double.
type backoff struct {
	pause time.Duration
}

// wait pauses, unless that would leave no time for another try.
func (b *backoff) wait(deadline time.Time) bool {
	b.pause = min(max(2*b.pause, firstPause), longestPause)
	if time.Until(deadline) < 2*b.pause {
		return false
	}
	time.Sleep(b.pause)
	return true
}
