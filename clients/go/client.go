package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

// DefaultTimeout is the default of [Config.Timeout].
const DefaultTimeout = 2 * time.Minute

// Config describes a client. Only Workers is required.
type Config struct {
	// Workers are HOST:PORT or unix:PATH addresses, in the same order for the whole application.
	Workers []string
	// Name is the application's name in the workers' logs.
	Name string
	// Timeout is how long a write or a read goes on without progress. A worker that is silent, or
	// out of reach, for a quarter of it has failed.
	Timeout time.Duration
	// DisableCompression sends batches as they are, instead of trying LZ4.
	DisableCompression bool
	// TemporaryDirectory is where a [SortedReader] puts what does not fit its memory. The default is
	// the system's.
	TemporaryDirectory string
	// Dial replaces the way connections are made.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Client is one process's access to an application's shuffles.
type Client struct {
	config  Config
	token   protocol.Token
	workers []*worker
	// lease is nil for a client that joined.
	lease *lease
}

// Start begins a new application, and renews its lease until [Client.Close]. It fails if no worker
// answers.
func Start(ctx context.Context, config Config) (*Client, error) {
	c, err := Join(config, protocol.NewToken())
	if err != nil {
		return nil, err
	}
	if c.lease, err = startLease(ctx, c); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Join takes part in the application whose [Client.Token] is given. It connects when first used.
func Join(config Config, token protocol.Token) (*Client, error) {
	if config.Timeout < 0 {
		return nil, fmt.Errorf("the timeout of %s is negative", config.Timeout)
	}
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.Name = strings.ToValidUTF8(config.Name[:min(len(config.Name), protocol.MaxNameBytes)], "")
	if config.Dial == nil {
		config.Dial = dial
	}
	c := &Client{config: config, token: token}
	for _, text := range config.Workers {
		if strings.TrimSpace(text) == "" {
			continue
		}
		network, address, err := protocol.ParseAddress(text)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(c.workers, func(known *worker) bool { return known.address == address }) {
			c.workers = append(c.workers, &worker{client: c, network: network, address: address})
		}
	}
	if len(c.workers) == 0 {
		return nil, errors.New("no workers are given")
	}
	return c, nil
}

// Token is the secret with which other processes join.
func (c *Client) Token() protocol.Token {
	return c.token
}

// Close frees the connections. For the client that started the application it also frees all the
// data; a worker that does not hear of this frees it when the lease runs out.
func (c *Client) Close() error {
	if c.lease != nil {
		c.lease.end()
	}
	for _, worker := range c.workers {
		worker.close()
	}
	return nil
}

// patience is how long a worker may be silent or out of reach.
func (c *Client) patience() time.Duration {
	return c.config.Timeout / 4
}

// Shuffle is one exchange of data.
type Shuffle struct {
	client *Client
	number uint64
	seed   protocol.Checksum
	// workers is the shuffle's ordered list.
	workers []*worker
}

// Shuffle names a shuffle. The caller numbers them, and never uses a number again after a drop.
func (c *Client) Shuffle(number uint64) *Shuffle {
	// Rotating the list spreads shuffles of few partitions over all workers.
	first := number % uint64(len(c.workers))
	return &Shuffle{
		client:  c,
		number:  number,
		seed:    protocol.Scope{Application: c.token.Application(), Shuffle: number}.Seed(),
		workers: slices.Concat(c.workers[first:], c.workers[:first]),
	}
}

// home is the position in s.workers of a partition's home.
func (s *Shuffle) home(partition uint32) int {
	return int(partition % uint32(len(s.workers)))
}

// Drop frees the shuffle's data. Workers that are out of reach hear of it with a later renewal. Only
// the client that started the application can drop.
func (s *Shuffle) Drop(ctx context.Context) error {
	if s.client.lease == nil {
		return errors.New("only the client that started the application can drop a shuffle")
	}
	return s.client.lease.drop(ctx, protocol.ShuffleRange{First: s.number, Last: s.number})
}

// Attempt is one execution of a map task.
type Attempt struct {
	// ID is unique in the shuffle.
	ID uint64
	// Map is the index of the task.
	Map uint32
}

// Stream is what one attempt wrote to one partition.
type Stream struct {
	Attempt   Attempt
	Partition uint32
}
