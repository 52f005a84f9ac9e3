package perf

import (
	"context"
	"errors"
	"io"
	"net"

	"golang.org/x/sync/errgroup"

	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/tcp"
)

const (
	ceilingWriteBytes = 1 << 20
	// maxCeilingBytes keeps a round that is larger than the worker's memory from needing all of it here.
	maxCeilingBytes = 4 << 30
)

// ceiling is the best that a worker could do: plain loopback TCP into memory like the worker's, with
// no frames and no checksums.
type ceiling struct {
	source source
	pool   *bufferpool.Pool
	links  []link
}

type link struct {
	sender, receiver net.Conn
	memory           []byte
}

func newCeiling(ctx context.Context, options Options, source source) (_ *ceiling, err error) {
	bytesEach := min(options.RoundBytes, maxCeilingBytes) / options.Connections
	reserveBytes := bytesEach * options.Connections
	pool, err := bufferpool.New(reserveBytes+2*bufferpool.BlockBytes, reserveBytes)
	if err != nil {
		return nil, err
	}
	c := &ceiling{source: source, pool: pool}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	defer func() { err = errors.Join(err, listener.Close()) }()
	for range options.Connections {
		sender, err := options.dial(ctx, "tcp", listener.Addr().String())
		if err != nil {
			return nil, errors.Join(err, c.close())
		}
		receiver, err := listener.Accept()
		if err != nil {
			return nil, errors.Join(err, sender.Close(), c.close())
		}
		c.links = append(c.links, link{sender: sender, receiver: receiver, memory: pool.Reserve(bytesEach)})
	}
	return c, nil
}

func (c *ceiling) congestion() string {
	return tcp.Congestion(c.links[0].sender)
}

// transfer fills the memory, and returns its size.
func (c *ceiling) transfer() (int, error) {
	var transfers errgroup.Group
	for index, link := range c.links {
		transfers.Go(func() error {
			for sent := 0; sent < len(link.memory); sent += ceilingWriteBytes {
				piece := c.source.piece(sent/ceilingWriteBytes*len(c.links)+index, ceilingWriteBytes)
				if _, err := link.sender.Write(piece[:min(len(piece), len(link.memory)-sent)]); err != nil {
					return errors.Join(err, link.sender.Close())
				}
			}
			return nil
		})
		transfers.Go(func() error {
			_, err := io.ReadFull(link.receiver, link.memory)
			return err
		})
	}
	return len(c.links) * len(c.links[0].memory), transfers.Wait()
}

func (c *ceiling) close() error {
	failures := []error{c.pool.Close()}
	for _, link := range c.links {
		failures = append(failures, link.sender.Close(), link.receiver.Close())
	}
	return errors.Join(failures...)
}
