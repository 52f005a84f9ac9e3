package client

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"strings"
)

const (
	tlsRecordBytes = 16 << 10
	// tlsBufferBytes on each side save a system call for each record.
	tlsBufferBytes = 128 << 10
)

// Trusting makes a [Config.TLS] that trusts the authorities in a PEM file. It is nil for an empty path.
func Trusting(path string) (*tls.Config, error) {
	if path = strings.TrimSpace(path); path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		return nil, fmt.Errorf("%s has no PEM certificate", path)
	}
	return &tls.Config{RootCAs: authorities}, nil
}

// tlsSocket is TLS, with buffers above and below it.
type tlsSocket struct {
	*tls.Conn
	// cleartext joins small pieces into whole records.
	cleartext  *bufio.Writer
	ciphertext bufferedSocket
}

// secure starts TLS, if the client has it on.
func secure(ctx context.Context, plain net.Conn, worker *worker) (net.Conn, error) {
	config := worker.client.config.TLS
	if config == nil || worker.network != "tcp" {
		return plain, nil
	}
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName = worker.client.members.hostOf(ctx, worker)
	}
	s := &tlsSocket{ciphertext: bufferedSocket{
		Conn:   plain,
		input:  bufio.NewReaderSize(plain, tlsBufferBytes),
		output: bufio.NewWriterSize(plain, tlsBufferBytes),
	}}
	s.Conn = tls.Client(s.ciphertext, config)
	s.cleartext = bufio.NewWriterSize(s.Conn, tlsRecordBytes)
	return s, s.HandshakeContext(ctx)
}

func (s *tlsSocket) writeAll(pieces [][]byte) error {
	for _, piece := range pieces {
		// Flush reports the first error.
		_, _ = s.cleartext.Write(piece)
	}
	if err := s.cleartext.Flush(); err != nil {
		return err
	}
	return s.ciphertext.output.Flush()
}

type bufferedSocket struct {
	net.Conn
	input  *bufio.Reader
	output *bufio.Writer
}

// Read sends what is buffered first, since a handshake waits for the answer to it.
func (b bufferedSocket) Read(destination []byte) (int, error) {
	if err := b.output.Flush(); err != nil {
		return 0, err
	}
	return b.input.Read(destination)
}

func (b bufferedSocket) Write(content []byte) (int, error) {
	return b.output.Write(content)
}
