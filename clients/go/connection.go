package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/tcp"
)

// connection sends requests and receives their replies, in the same order. It has one user at a
// time, and every wait on it ends after the client's patience.
type connection struct {
	// socket is plain, or TLS over it.
	plain, socket net.Conn
	input         *bufio.Reader
	patience      time.Duration
	unbind        func() bool

	// Request ids count up, and skip 0.
	lastSent, lastReceived uint32
	// proven says that a request after Hello has been answered.
	proven      bool
	windowBytes int
	workerID    uint64
	directory   *directory

	headerBytes    [protocol.HeaderBytes]byte
	request, meta  []byte
	pieces, unsent net.Buffers
}

// reply's data is still to be read from the connection, and its meta lasts until the next reply.
type reply struct {
	meta      []byte
	dataBytes int
}

// refusal is a reply with an error status. Unlike any other error, it leaves the connection usable.
type refusal struct {
	cause *protocol.Error
}

func (r refusal) Error() string { return r.cause.Error() }
func (r refusal) Unwrap() error { return r.cause }

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		tcp.TuneForLoopback(socket)
	}
	return socket, err
}

func newConnection(ctx context.Context, worker *worker) (*connection, error) {
	client := worker.client
	dialing, cancel := context.WithTimeout(ctx, client.patience())
	defer cancel()
	plain, err := client.config.Dial(dialing, worker.network, worker.address)
	if err != nil {
		return nil, err
	}
	socket, err := secure(dialing, plain, worker)
	if err != nil {
		return nil, errors.Join(err, plain.Close())
	}
	c := &connection{plain: plain, socket: socket, input: bufio.NewReaderSize(socket, 512), patience: client.patience()}
	c.bind(ctx)
	if err := c.greet(client); err != nil {
		c.unbind()
		c.close()
		return nil, err
	}
	worker.directory.Store(c.directory)
	return c, nil
}

func (c *connection) prove(client *Client) (*protocol.Proof, error) {
	if !client.config.Secret.IsSet() {
		return nil, nil
	}
	reply, err := c.roundTrip(protocol.KindChallenge, c.beginFrame())
	if err != nil {
		return nil, err
	}
	challenge, err := protocol.ParseChallenge(reply.meta)
	return new(client.config.Secret.Prove(client.token.Application(), challenge)), err
}

func (c *connection) greet(client *Client) error {
	proof, err := c.prove(client)
	if err != nil {
		return err
	}
	reply, err := c.roundTrip(protocol.KindHello, protocol.Hello{Token: client.token, Proof: proof}.Append(c.beginFrame()))
	if err != nil {
		return err
	}
	welcome, err := protocol.ParseWelcome(reply.meta)
	c.windowBytes = int(welcome.WindowBytes)
	c.workerID = welcome.WorkerID
	c.directory = client.storage.directory(welcome.DirectoryURL)
	c.proven = false
	return err
}

// bind makes the end of ctx cut the connection, until unbind.
func (c *connection) bind(ctx context.Context) {
	c.unbind = context.AfterFunc(ctx, c.close)
}

func (c *connection) close() {
	// All that matters has been acknowledged, or is sent again.
	_ = c.plain.Close()
}

func (c *connection) settled() bool {
	return c.lastSent == c.lastReceived
}

func nextRequestID(last uint32) uint32 {
	return max(last+1, 1)
}

// beginFrame starts a request in the connection's own buffer. Append the meta, and send it.
func (c *connection) beginFrame() []byte {
	return protocol.BeginFrame(c.request[:0])
}

// ask sends a request that came from beginFrame.
func (c *connection) ask(kind protocol.Kind, frame []byte) error {
	c.request = frame
	return c.send(protocol.Header{Kind: kind}, frame, nil)
}

func (c *connection) roundTrip(kind protocol.Kind, frame []byte) (reply, error) {
	if err := c.ask(kind, frame); err != nil {
		return reply{}, err
	}
	return c.receive(kind)
}

// send finishes a frame that has its meta, and writes it and its data.
func (c *connection) send(header protocol.Header, frame []byte, data [][]byte) error {
	c.lastSent = nextRequestID(c.lastSent)
	header.RequestID = c.lastSent
	protocol.FinishFrame(frame, header)
	if err := c.socket.SetWriteDeadline(time.Now().Add(c.patience)); err != nil {
		return err
	}
	c.pieces = append(append(c.pieces[:0], frame), data...)
	if secured, ok := c.socket.(*tlsSocket); ok {
		return secured.writeAll(c.pieces)
	}
	c.unsent = c.pieces
	_, err := c.unsent.WriteTo(c.socket)
	return err
}

// receive reads the header and the meta of the reply to the oldest unanswered request.
func (c *connection) receive(kind protocol.Kind) (reply, error) {
	if err := c.read(c.headerBytes[:]); err != nil {
		return reply{}, err
	}
	header, err := protocol.ParseHeader(&c.headerBytes)
	if err != nil {
		return reply{}, err
	}
	c.meta = slices.Grow(c.meta[:0], header.MetaBytes)[:header.MetaBytes]
	if err := c.read(c.meta); err != nil {
		return reply{}, err
	}
	if err := header.CheckMeta(c.meta); err != nil {
		return reply{}, err
	}
	if header.Kind == protocol.KindGoodbye {
		return reply{}, goodbye(header.Status, string(c.meta))
	}
	c.lastReceived = nextRequestID(c.lastReceived)
	mayHaveData := header.Status == protocol.StatusOK && (kind == protocol.KindList || kind == protocol.KindFetch)
	if header.Kind != kind || header.RequestID != c.lastReceived || (header.DataBytes > 0 && !mayHaveData) {
		return reply{}, fmt.Errorf("reply %d of kind %d does not fit request %d of kind %d",
			header.RequestID, header.Kind, c.lastReceived, kind)
	}
	c.proven = true
	if header.Status != protocol.StatusOK {
		return reply{}, refusal{&protocol.Error{Status: header.Status, Message: string(c.meta)}}
	}
	return reply{meta: c.meta, dataBytes: header.DataBytes}, nil
}

// goodbye is the error with which a worker ended the connection. A worker that met damaged bytes may
// call them malformed, so that is not taken for a mistake of ours.
func goodbye(status protocol.Status, message string) error {
	if status == protocol.StatusMalformed {
		status = protocol.StatusCorrupt
	}
	return &protocol.Error{Status: status, Message: message}
}

func (c *connection) read(destination []byte) error {
	if err := c.socket.SetReadDeadline(time.Now().Add(c.patience)); err != nil {
		return err
	}
	_, err := io.ReadFull(c.input, destination)
	if err == io.EOF {
		// Callers use io.EOF for the end of their own data.
		return io.ErrUnexpectedEOF
	}
	return err
}
