package perf

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/tcp"
)

// Mode is something to measure.
type Mode string

// The modes.
const (
	Push  Mode = "push"
	Fetch Mode = "fetch"
	// RequestResponse pushes one batch and waits for its acknowledgement, then reads it back.
	RequestResponse Mode = "rr"
	// Sort writes TeraSort records with their keys, and reads them back in order.
	Sort Mode = "sort"
)

const (
	maxConnections = 1024
	maxPartitions  = 1 << 20
	maxBatches     = 1 << 26
	maxDuration    = 24 * time.Hour
)

// Options describe a run.
type Options struct {
	Workers []string
	Secret  protocol.Secret
	TLS     *tls.Config
	// WorkerPID, if known, has its CPU time measured.
	WorkerPID int
	Modes     []Mode
	// RoundBytes is the size of each round's shuffle.
	RoundBytes  int
	BatchBytes  int
	Partitions  int
	Connections int
	Replicas    int
	// Duration is how long new rounds are started, after the warm-up.
	Duration time.Duration
	Compress bool
	// SystemCongestion leaves the sockets of this process with the system's congestion control.
	SystemCongestion bool
	// Progress gets a live progress bar.
	Progress io.Writer
}

func (o Options) check() error {
	within := func(name string, value, lowest, highest int) error {
		if value < lowest || value > highest {
			return fmt.Errorf("%s is %d, and must be from %d to %d", name, value, lowest, highest)
		}
		return nil
	}
	err := errors.Join(
		within("the batch size", o.BatchBytes, 1, protocol.MaxBatchBytes),
		within("the number of partitions", o.Partitions, 1, maxPartitions),
		within("the number of connections", o.Connections, 1, maxConnections))
	if err != nil {
		return err
	}
	if o.Duration <= 0 || o.Duration > maxDuration {
		return fmt.Errorf("the duration is %s, and must be above 0 and at most %s", o.Duration, maxDuration)
	}
	return within("the number of batches in a round", o.RoundBytes/o.BatchBytes, o.Connections, maxBatches)
}

func (o Options) dial(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil && !o.SystemCongestion {
		tcp.TuneForLoopback(socket)
	}
	return socket, err
}
