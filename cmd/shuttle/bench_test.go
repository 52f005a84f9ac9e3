//go:build linux

package main

import (
	"io"
	"net"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/internal/hdfstest"
	"github.com/shuttle-rss/shuttle/internal/workertest"
	"github.com/shuttle-rss/shuttle/protocol"
)

// These measure real worker processes. Run each once: -benchtime 1x.

// BenchmarkRestart times a worker with 10 GiB spilled, from its start to the first batch read from it.
func BenchmarkRestart(b *testing.B) {
	for name, place := range map[string]func(*testing.B) string{
		"local": func(b *testing.B) string { return b.TempDir() },
		"hdfs": func(b *testing.B) string {
			return hdfstest.Start(b, hdfstest.Options{Optimized: true}).URL + "/tmp/root"
		},
	} {
		b.Run(name, func(b *testing.B) {
			arguments := []string{"--http=", "--memory=1g", "--spill=" + place(b)}
			worker := serve(b, append(arguments, "--listen=127.0.0.1:0")...)
			shuffle := worker.newShuffle(b)
			streams := writeMebibytes(b, shuffle, 10<<10, 200)
			var times []time.Duration
			for range 5 {
				require.NoError(b, worker.Process.Signal(syscall.SIGTERM))
				require.NoError(b, worker.Wait())
				start := time.Now()
				worker = serve(b, append(arguments, "--listen="+worker.serving.Listen[0])...)
				reader, err := shuffle.NewReader(b.Context(), streams[:1])
				require.NoError(b, err)
				_, err = reader.Next()
				require.NoError(b, err)
				times = append(times, time.Since(start))
				reader.Close()
			}
			slices.Sort(times)
			b.ReportMetric(times[0].Seconds(), "min-s")
			b.ReportMetric(times[2].Seconds(), "median-s")
			b.ReportMetric(times[4].Seconds(), "max-s")
		})
	}
}

func (p *process) stat(b *testing.B) procfs.ProcStat {
	process, err := procfs.NewProc(p.Process.Pid)
	require.NoError(b, err)
	stat, err := process.Stat()
	require.NoError(b, err)
	return stat
}

// BenchmarkBatchCost measures what a batch takes beyond its payload, in memory and in a file.
func BenchmarkBatchCost(b *testing.B) {
	const maps, partitions = 200, 2000
	worker := serve(b, local(b)...)
	shuffle := worker.newShuffle(b)
	var streams []client.Stream
	for index := range uint32(maps) {
		writer := shuffle.NewWriter(b.Context(), client.Attempt{ID: uint64(index), Map: index})
		for partition := range uint32(partitions) {
			require.NoError(b, writer.Write(partition, nil))
		}
		written, err := writer.Close()
		require.NoError(b, err)
		streams = append(streams, written[0])
	}
	perBatch := func() float64 {
		return float64(workertest.Metric(b, worker.serving.HTTP, "shuttle_memory_used_bytes")) / maps / partitions
	}
	b.ReportMetric(perBatch(), "B/open-batch")
	_, err := countBatches(b, shuffle, streams)
	require.NoError(b, err)
	b.ReportMetric(perBatch(), "B/listed-batch")
}

// BenchmarkConnectionCost measures the memory of a connection that has renewed a lease, which is as
// much as any idle one has, and the CPU time of a renewal.
func BenchmarkConnectionCost(b *testing.B) {
	const connections, rounds = 5000, 20
	worker := serve(b, local(b)...)
	exchange := func(socket net.Conn, kind protocol.Kind, meta []byte) {
		frame := append(protocol.BeginFrame(nil), meta...)
		protocol.FinishFrame(frame, protocol.Header{Kind: kind, RequestID: 1})
		_, err := socket.Write(frame)
		require.NoError(b, err)
		_, err = io.ReadAtLeast(socket, make([]byte, 100), protocol.HeaderBytes+8)
		require.NoError(b, err)
	}
	before := worker.stat(b)
	sockets := make([]net.Conn, connections)
	for index := range sockets {
		socket, err := net.Dial("tcp", worker.serving.Listen[0])
		require.NoError(b, err)
		b.Cleanup(func() { _ = socket.Close() })
		exchange(socket, protocol.KindHello, protocol.Hello{Token: protocol.Token{byte(index)}}.Append(nil))
		sockets[index] = socket
	}
	connected := worker.stat(b)
	for _, socket := range slices.Repeat(sockets, rounds) {
		exchange(socket, protocol.KindLease, protocol.Lease{Dropped: []protocol.ShuffleRange{{Last: 9}}}.Append(nil))
	}
	after := worker.stat(b)
	b.ReportMetric(float64(after.ResidentMemory()-before.ResidentMemory())/connections, "B/connection")
	b.ReportMetric(1e6*(after.CPUTime()-connected.CPUTime())/connections/rounds, "CPU-µs/renewal")
}
