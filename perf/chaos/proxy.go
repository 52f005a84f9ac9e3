package main

import (
	"bytes"
	"io"
	"net"
	"sync/atomic"

	"github.com/shuttle-rss/shuttle/protocol"
)

// traffic counts the data of the frames that proxies have passed on whole.
type traffic struct {
	toWorkers, fromWorkers atomic.Int64
}

// proxy stands between one engine and one worker. It follows the frames, so that a trap can hit a
// chosen part of a chosen kind.
type proxy struct {
	listener net.Listener
	// target is the worker's address, or empty while it is down.
	target  func() string
	traps   *traps
	traffic *traffic
}

func startProxy(target func() string, traps *traps, traffic *traffic) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &proxy{listener: listener, target: target, traps: traps, traffic: traffic}
	go p.accept()
	return p, nil
}

func (p *proxy) address() string {
	return p.listener.Addr().String()
}

// close leaves the connections to end with their processes.
func (p *proxy) close() error {
	return p.listener.Close()
}

func (p *proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		go p.serve(client)
	}
}

func (p *proxy) serve(client net.Conn) {
	defer func() { _ = client.Close() }()
	target := p.target()
	if target == "" {
		return
	}
	worker, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer func() { _ = worker.Close() }()

	// However one direction ends, the other ends with it.
	go func() {
		_ = p.forward(worker, client, request, &p.traffic.toWorkers)
		_ = worker.Close()
		_ = client.Close()
	}()
	_ = p.forward(client, worker, reply, &p.traffic.fromWorkers)
}

func (p *proxy) forward(to io.Writer, from io.Reader, direction direction, dataBytes *atomic.Int64) error {
	var encoded [protocol.HeaderBytes]byte
	for {
		if _, err := io.ReadFull(from, encoded[:]); err != nil {
			return err
		}
		header, err := protocol.ParseHeader(&encoded)
		if err != nil {
			return err
		}
		restBytes := int64(header.MetaBytes + header.DataBytes)
		if trap := p.traps.take(direction, header); trap != nil {
			err = trap.spring(to, io.MultiReader(bytes.NewReader(encoded[:]), from), header)
		} else if _, err = to.Write(encoded[:]); err == nil {
			_, err = io.CopyN(to, from, restBytes)
		}
		if err != nil {
			return err
		}
		dataBytes.Add(int64(header.DataBytes))
	}
}
