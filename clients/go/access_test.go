package client_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server"
)

func lookUpAsLoopback(context.Context, string) ([]string, error) {
	return []string{"127.0.0.1"}, nil
}

func namedAs(host string, worker *testWorker) []string {
	return []string{strings.Replace(worker.address(), "127.0.0.1", host, 1)}
}

func TestAJobLargerThanTheMemoryRunsWithTheSecretAndTLS(t *testing.T) {
	secret, _ := workertest.NewSecret(t)
	certificate := workertest.NewCertificate(t, "workers.test", 2*time.Hour)
	worker := startWorker(t, server.Config{MemoryBytes: smallMemory, Secret: secret, TLS: certificate.Worker})
	config := client.Config{
		Workers: namedAs("workers.test", worker), Secret: secret, TLS: certificate.Client, LookupHost: lookUpAsLoopback,
	}
	application := startClient(t, config, config.Workers...)
	shuffle, err := application.NewShuffle(t.Context(), 1)
	require.NoError(t, err)
	j := newJob(t, shuffle, 1)
	j.runMaps(4, 7, 1000, 50_000)
	j.shuffle, err = join(t, config, application.Token()).OpenShuffle(shuffle.Placement())
	require.NoError(t, err)
	require.NoError(t, j.read(j.winners, nil))
	require.Positive(t, worker.metric("spilled_bytes_total"))
}

func TestABadCertificateIsRefused(t *testing.T) {
	good := workertest.NewCertificate(t, "workers.test", 2*time.Hour)
	elsewhere := workertest.NewCertificate(t, "elsewhere.test", 2*time.Hour)
	expired := workertest.NewCertificate(t, "workers.test", time.Minute)
	for reason, sides := range map[string]struct{ worker, client *tls.Config }{
		"not workers.test":                {elsewhere.Worker, elsewhere.Client},
		"unknown authority":               {good.Worker, elsewhere.Client},
		"expired":                         {expired.Worker, expired.Client},
		"does not look like a TLS":        {nil, good.Client},
		"DENIED: this worker speaks only": {good.Worker, nil},
	} {
		worker := startWorker(t, server.Config{MemoryBytes: smallMemory, TLS: sides.worker})
		_, err := client.Start(t.Context(),
			client.Config{Workers: namedAs("workers.test", worker), TLS: sides.client, LookupHost: lookUpAsLoopback})
		require.ErrorContains(t, err, reason)
	}
}

// wiretap keeps all that its connections send.
type wiretap struct {
	net.Conn
	mutex *sync.Mutex
	heard *bytes.Buffer
}

func (w wiretap) Write(content []byte) (int, error) {
	w.mutex.Lock()
	w.heard.Write(content)
	w.mutex.Unlock()
	return w.Conn.Write(content)
}

func TestTheSecretIsNeededButNeverSentOrPrinted(t *testing.T) {
	secret, text := workertest.NewSecret(t)
	wrong, _ := workertest.NewSecret(t)
	worker := startWorker(t, server.Config{MemoryBytes: smallMemory, Secret: secret})
	for reason, given := range map[string]protocol.Secret{"the client has none": {}, "not this worker's": wrong} {
		_, err := client.Start(t.Context(), client.Config{Workers: worker.Addresses(), Secret: given})
		require.ErrorContains(t, err, reason)
	}

	tap := wiretap{mutex: new(sync.Mutex), heard: new(bytes.Buffer)}
	config := client.Config{Workers: worker.Addresses(), Secret: secret, Name: "overheard"}
	config.Dial = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		tapped := tap
		tapped.Conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return tapped, err
	}
	application, err := client.Start(t.Context(), config)
	require.NoError(t, err)
	require.NoError(t, application.Close())
	require.Contains(t, tap.heard.String(), "overheard")
	require.NotContains(t, tap.heard.String(), text)
	require.NotContains(t, fmt.Sprintf("%v %+v %#v", config, config, config), text[:8])
}

func TestAQuotaFailsOneApplicationByNameUntilItDropsData(t *testing.T) {
	worker := startWorker(t, server.Config{MemoryBytes: smallMemory, QuotaBytes: 40 << 20})
	config := client.Config{Name: "<script>\n", DisableCompression: true}
	greedy := startClient(t, config, worker.address())
	first := newJob(t, greedy.shuffle(1), 1)
	first.runMaps(3, 4, 100, 200_000)
	worker.drain()
	worker.start()
	require.NoError(t, greedy.shuffle(9).Drop(t.Context()))

	_, err := newJob(t, greedy.shuffle(2), 2).attempt(client.Attempt{}, 4, 200, 200_000)
	require.ErrorContains(t, err, `application "<script>\n"`)
	require.ErrorContains(t, err, "quota of 40 MiB")
	require.NoError(t, first.read(first.winners, nil))
	newJob(t, startClient(t, config, worker.address()).shuffle(1), 3).runMaps(3, 4, 100, 200_000)

	require.NoError(t, first.shuffle.Drop(t.Context()))
	newJob(t, greedy.shuffle(3), 4).runMaps(2, 4, 100, 200_000)
}
