package client

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/shuttle-rss/shuttle/protocol"
)

// spreadBatches in a row of an oversized partition go to one worker, so that they are read in one piece.
const spreadBatches = 16

var errNotOwner = errors.New("only the client that started the application can make or drop a shuffle")

// Shuffle is one exchange of data.
type Shuffle struct {
	client *Client
	number uint64
	seed   protocol.Checksum
	// workers is the shuffle's ordered list.
	workers []*worker
	// oversized has the partitions that a worker has named, as uint32 keys.
	oversized sync.Map
}

// Placement is what another process needs, beside the token, to write or read a shuffle.
type Placement struct {
	Number  uint64
	Workers []string
	// Directories on shared storage let a reader do without workers. They are as secret as the token.
	Directories []string
}

// NewShuffle picks the workers for a shuffle. The caller numbers shuffles, and never uses a number
// twice. Only the client that started the application can do this.
func (c *Client) NewShuffle(ctx context.Context, number uint64) (*Shuffle, error) {
	if c.lease == nil {
		return nil, errNotOwner
	}
	return c.newShuffle(number, c.members.pick(ctx))
}

// OpenShuffle takes part in a shuffle that was placed elsewhere.
func (c *Client) OpenShuffle(placement Placement) (*Shuffle, error) {
	var workers []*worker
	for _, text := range placement.Workers {
		network, address, err := protocol.ParseAddress(text)
		if err != nil {
			return nil, err
		}
		workers = append(workers, c.members.worker(network, address))
	}
	for _, url := range placement.Directories {
		c.storage.directory(url)
	}
	return c.newShuffle(placement.Number, workers)
}

func (c *Client) newShuffle(number uint64, workers []*worker) (*Shuffle, error) {
	if len(workers) < c.config.Replicas {
		return nil, fmt.Errorf("shuffle %d has %d workers for %d replicas", number, len(workers), c.config.Replicas)
	}
	s := &Shuffle{client: c, number: number, workers: workers}
	s.seed = s.scope().Seed()
	return s, nil
}

func (s *Shuffle) scope() protocol.Scope {
	return protocol.Scope{Application: s.client.token.Application(), Shuffle: s.number}
}

// Placement describes the shuffle for [Client.OpenShuffle].
func (s *Shuffle) Placement() Placement {
	placement := Placement{Number: s.number}
	for _, worker := range s.workers {
		placement.Workers = append(placement.Workers, worker.String())
	}
	for _, directory := range s.client.storage.all() {
		placement.Directories = append(placement.Directories, directory.url)
	}
	return placement
}

// home is the position in s.workers of a partition's home.
func (s *Shuffle) home(partition uint32) int {
	return int(partition % uint32(len(s.workers)))
}

// firstTarget is the home, unless the partition is too large for one worker.
func (s *Shuffle) firstTarget(attempt uint64, partition, sequence uint32) int {
	if _, spread := s.oversized.Load(partition); !spread {
		return s.home(partition)
	}
	return int((uint64(partition) + attempt + uint64(sequence/spreadBatches)) % uint64(len(s.workers)))
}

// Drop frees the shuffle's data. Workers that are out of reach hear of it with a later renewal. Only
// the client that started the application can drop.
func (s *Shuffle) Drop(ctx context.Context) error {
	if s.client.lease == nil {
		return errNotOwner
	}
	return s.client.lease.drop(ctx, protocol.ShuffleRange{First: s.number, Last: s.number})
}

// Attempt is one execution of a map task.
type Attempt struct {
	// ID is unique in the shuffle.
	ID uint64
	// Map is the index of the task, below 2^32-1.
	Map uint32
}

// Stream is what one attempt wrote to one partition.
type Stream struct {
	Attempt   Attempt
	Partition uint32
}
