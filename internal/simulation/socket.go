package simulation

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// pipe is one direction of a connection. Its bytes arrive in bursts of random sizes, each after a delay.
type pipe struct {
	mutex sync.Mutex
	// The first arrived bytes of buffer can be read, and the rest are on their way.
	buffer  bytes.Buffer
	arrived int
	// ended says that nothing more is written, and abandoned that nothing more is read.
	ended, abandoned bool
	// Nothing more arrives in a silent pipe.
	silent             bool
	readable, writable chan struct{}
}

func newPipe() *pipe {
	return &pipe{readable: make(chan struct{}, 1), writable: make(chan struct{}, 1)}
}

// change applies an edit, and wakes both sides.
func (p *pipe) change(edit func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	edit()
	signal(p.readable)
	signal(p.writable)
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// connection joins a process to one life of a machine.
type connection struct {
	world          *world
	process        *process
	life           *life
	client, worker *Socket
	// clientClosed is guarded by world.mutex.
	clientClosed time.Time
	witness
}

func newConnection(process *process, life *life, number int) *connection {
	c := &connection{world: process.world, process: process, life: life}
	up, down := newPipe(), newPipe()
	c.client = &Socket{connection: c, in: down, out: up, tap: tap{onFrame: c.onRequest}}
	c.worker = &Socket{connection: c, in: up, out: down, tap: tap{onFrame: c.onReply}}
	c.client.random = c.world.newRandom(process.name, life.machine.name, number, "down")
	c.worker.random = c.world.newRandom(process.name, life.machine.name, number, "up")
	return c
}

func (c *connection) String() string {
	return c.process.name + " to " + c.life.machine.name
}

// reset loses what is on its way.
func (c *connection) reset() {
	for _, pipe := range []*pipe{c.client.in, c.client.out} {
		pipe.change(func() { pipe.abandoned = true })
	}
}

// Socket is one end of a connection. It has one reader and one writer at a time.
type Socket struct {
	connection                  *connection
	in, out                     *pipe
	tap                         tap
	random                      *rand.Rand
	readDeadline, writeDeadline time.Time
}

func (s *Socket) Read(destination []byte) (int, error) {
	for {
		read, onTheirWay, err := s.take(destination)
		switch {
		case read > 0 || err != nil:
			return read, err
		case onTheirWay:
			err = s.awaitBurst()
		default:
			err = await(s.in.readable, s.readDeadline)
		}
		if err != nil {
			return 0, err
		}
	}
}

// TryRead takes what has arrived.
func (s *Socket) TryRead(destination []byte) int {
	read, _, _ := s.take(destination)
	return read
}

func (s *Socket) take(destination []byte) (read int, onTheirWay bool, err error) {
	in := s.in
	in.mutex.Lock()
	defer in.mutex.Unlock()
	onTheirWay = in.buffer.Len() > in.arrived && !in.silent
	switch {
	case in.abandoned:
		return 0, false, syscall.ECONNRESET
	case in.arrived == 0 && in.ended && !onTheirWay:
		return 0, false, io.EOF
	}
	read = copy(destination, in.buffer.Next(min(len(destination), in.arrived)))
	if in.arrived -= read; read > 0 {
		signal(in.writable)
	}
	return read, onTheirWay, nil
}

func (s *Socket) awaitBurst() error {
	w, machine := s.connection.world, s.connection.life.machine
	for delay := 1 + time.Duration(s.random.Int64N(int64(w.latency))); delay > 0; delay = machine.partitionLeft() {
		if !s.readDeadline.IsZero() && delay > time.Until(s.readDeadline) {
			time.Sleep(time.Until(s.readDeadline))
			return os.ErrDeadlineExceeded
		}
		time.Sleep(delay)
	}
	s.in.mutex.Lock()
	s.in.arrived = min(s.in.buffer.Len(), pick(s.random, 1+s.random.IntN(64), w.burstBytes, w.burstBytes))
	s.in.mutex.Unlock()
	// Only a disk's operations are failed.
	_ = w.tempt(site{machine: machine, socket: s})
	return nil
}

func await(event <-chan struct{}, deadline time.Time) error {
	var late <-chan time.Time
	if !deadline.IsZero() {
		timer := time.NewTimer(time.Until(deadline))
		defer timer.Stop()
		late = timer.C
	}
	select {
	case <-event:
		return nil
	case <-late:
		return os.ErrDeadlineExceeded
	}
}

func (s *Socket) Write(source []byte) (int, error) {
	for done := 0; ; {
		written, err := s.TryWrite(source[done:])
		if done += written; err == nil && done < len(source) {
			err = s.AwaitRoom(s.writeDeadline)
		}
		if err != nil || done == len(source) {
			return done, err
		}
	}
}

// TryWrite writes what there is room for.
func (s *Socket) TryWrite(source []byte) (int, error) {
	out := s.out
	out.mutex.Lock()
	if out.ended || out.abandoned {
		out.mutex.Unlock()
		return 0, syscall.EPIPE
	}
	source = source[:min(len(source), s.connection.world.socketBytes-out.buffer.Len())]
	out.buffer.Write(source)
	signal(out.readable)
	out.mutex.Unlock()
	s.tap.see(source)
	return len(source), nil
}

// AwaitRoom returns when a write may take bytes, or fail.
func (s *Socket) AwaitRoom(deadline time.Time) error {
	return await(s.out.writable, deadline)
}

// CloseWrite lets the other end see the end of input.
func (s *Socket) CloseWrite() {
	s.out.change(func() { s.out.ended = true })
}

// Close may be called more than once.
func (s *Socket) Close() error {
	s.CloseWrite()
	s.in.change(func() { s.in.abandoned = true })
	if c := s.connection; s == c.client {
		c.world.mutex.Lock()
		defer c.world.mutex.Unlock()
		if c.clientClosed.IsZero() {
			c.clientClosed = time.Now()
		}
	}
	return nil
}

// LocalAddr implements [net.Conn].
func (s *Socket) LocalAddr() net.Addr {
	return &net.UnixAddr{Name: s.connection.String()}
}

// RemoteAddr implements [net.Conn].
func (s *Socket) RemoteAddr() net.Addr {
	return s.LocalAddr()
}

// SetDeadline implements [net.Conn], for the waits that begin after it.
func (s *Socket) SetDeadline(deadline time.Time) error {
	s.readDeadline, s.writeDeadline = deadline, deadline
	return nil
}

// SetReadDeadline is like [Socket.SetDeadline].
func (s *Socket) SetReadDeadline(deadline time.Time) error {
	s.readDeadline = deadline
	return nil
}

// SetWriteDeadline is like [Socket.SetDeadline].
func (s *Socket) SetWriteDeadline(deadline time.Time) error {
	s.writeDeadline = deadline
	return nil
}
