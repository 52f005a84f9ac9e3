package server

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
)

func testConfig(t *testing.T) Config {
	return Config{
		Listen:      []string{"127.0.0.1:0"},
		HTTP:        "127.0.0.1:0",
		MemoryBytes: 32 << 20,
		Spill:       []string{t.TempDir()},
	}
}

func start(t *testing.T, config Config) *Server {
	worker, err := Start(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, worker.Close()) })
	return worker
}

// roundTrip writes so many MiB to each partition of shuffle 0, and reads them. The caller closes the client.
func roundTrip(t *testing.T, worker *Server, name string, mebibytes ...int) *client.Client {
	config := client.Config{Workers: worker.Addresses(), Secret: worker.config.Secret, Name: name}
	config.DisableCompression = true
	if worker.config.TLS != nil {
		config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		config.TLS.RootCAs.AddCert(worker.config.TLS.Certificates[0].Leaf)
	}
	application, err := client.Start(t.Context(), config)
	require.NoError(t, err)
	shuffle, err := application.NewShuffle(t.Context(), 0)
	require.NoError(t, err)
	batch := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(batch)
	writer, written := shuffle.NewWriter(t.Context(), client.Attempt{}), 0
	for partition, count := range mebibytes {
		for range count {
			require.NoError(t, writer.WriteBatch(uint32(partition), batch, 1))
			written++
		}
	}
	streams, err := writer.Close()
	require.NoError(t, err)
	reader, err := shuffle.NewReader(t.Context(), streams)
	require.NoError(t, err)
	defer reader.Close()
	for range written {
		read, err := reader.Next()
		require.NoError(t, err)
		require.Equal(t, batch, read.Data)
	}
	return application
}

// get takes a Host header, or "" for the worker's address.
func get(t *testing.T, worker *Server, host, path string) (code int, body string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+worker.HTTPAddress()+path, nil)
	require.NoError(t, err)
	request.Host = host
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { require.NoError(t, response.Body.Close()) }()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(content)
}

func getJSON[T any](t *testing.T, worker *Server, path string) (value T) {
	code, body := get(t, worker, "", path)
	require.Equal(t, http.StatusOK, code, body)
	require.NoError(t, json.Unmarshal([]byte(body), &value))
	return value
}
