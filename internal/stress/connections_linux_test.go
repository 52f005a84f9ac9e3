package stress

import (
	"io"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
)

// ask returns the status of the reply, and its meta.
func ask(t *testing.T, socket net.Conn, kind protocol.Kind, meta []byte) (protocol.Status, string) {
	require.NoError(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	frame := append(protocol.BeginFrame(nil), meta...)
	protocol.FinishFrame(frame, protocol.Header{Kind: kind, RequestID: 1})
	_, err := socket.Write(frame)
	require.NoError(t, err)
	var encoded [protocol.HeaderBytes]byte
	_, err = io.ReadFull(socket, encoded[:])
	require.NoError(t, err)
	header, err := protocol.ParseHeader(&encoded)
	require.NoError(t, err)
	answer := make([]byte, header.MetaBytes)
	_, err = io.ReadFull(socket, answer)
	require.NoError(t, err)
	return header.Status, string(answer)
}

func (w *worker) greet(t *testing.T, token protocol.Token) (net.Conn, protocol.Status, string) {
	socket, err := net.Dial("tcp", w.serving.Listen[0])
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	status, message := ask(t, socket, protocol.KindHello, protocol.Hello{Token: token}.Append(nil))
	return socket, status, message
}

func TestFiveThousandConnectionsAreHeldAndTheNextIsRefusedCleanly(t *testing.T) {
	const limit, openFiles = 5000, 2*5000 + 400
	var allowed syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &allowed))
	if allowed.Max < openFiles {
		t.Skipf("the hard limit on open files is %d, and this takes %d", allowed.Max, openFiles)
	}
	w := startWorker(t, openFiles, "--memory=64MiB")
	var held []net.Conn
	hold := func(token protocol.Token, count int) {
		for range count {
			socket, status, message := w.greet(t, token)
			require.Equal(t, protocol.StatusOK, status, message)
			held = append(held, socket)
		}
	}
	// A renewal makes a connection take its second descriptor, and a goroutine.
	renewAll := func() {
		for _, socket := range held {
			status, message := ask(t, socket, protocol.KindLease, protocol.Lease{}.Append(nil))
			require.Equal(t, protocol.StatusOK, status, message)
		}
	}
	awaitHeld := func() {
		workertest.Await(t, "only the held are open", func() bool { return w.metric("shuttle_connections") == len(held) })
	}

	hold(protocol.Token{1}, limit*3/4)
	greedy, status, message := w.greet(t, protocol.Token{1})
	require.Equal(t, protocol.StatusOverloaded, status)
	require.Contains(t, message, "the application has its limit of 3750 connections")
	require.NoError(t, greedy.Close())
	awaitHeld()
	hold(protocol.Token{2}, limit/4)
	renewAll()

	config := client.Config{Workers: w.serving.Listen}
	for range 20 {
		_, err := client.Start(t.Context(), config)
		require.ErrorContains(t, err, "OVERLOADED: the worker has its limit of 5000 connections")
	}
	renewAll()
	t.Logf("%d connections: %d descriptors, %d MiB resident", len(held), w.descriptors(), w.status().VmRSS>>20)

	require.NoError(t, held[0].Close())
	held = held[1:]
	awaitHeld()
	application, err := client.Start(t.Context(), config)
	require.NoError(t, err)
	require.NoError(t, application.Close())
	for _, socket := range held {
		require.NoError(t, socket.Close())
	}
	workertest.Await(t, "all is given back", func() bool {
		return w.descriptors() < 100 && w.metric("go_goroutines") < 100
	})
}
