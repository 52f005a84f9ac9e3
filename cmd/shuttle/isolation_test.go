//go:build linux

package main

import (
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/internal/workertest"
)

const floodTarget = "FLOOD_TARGET"

// BenchmarkFloodProcess is the other process of BenchmarkIsolation, which kills it. Its four maps push
// eight times the worker's memory, again and again.
func BenchmarkFloodProcess(b *testing.B) {
	if os.Getenv(floodTarget) == "" {
		b.Skip("BenchmarkIsolation runs this")
	}
	worker := &process{}
	worker.serving.Listen = []string{os.Getenv(floodTarget)}
	application, payload := worker.connect(b, "flood"), make([]byte, 256<<10)
	for number := range uint64(100) {
		shuffle, err := application.NewShuffle(b.Context(), number)
		require.NoError(b, err)
		done := make(chan error)
		for index := range uint32(4) {
			go func() {
				writer := shuffle.NewWriter(b.Context(), client.Attempt{ID: uint64(index), Map: index})
				for batch := range uint32(4096) {
					_ = writer.WriteBatch(batch%200, payload, 1)
				}
				_, err := writer.Close()
				done <- err
			}()
		}
		for range 4 {
			require.NoError(b, <-done)
		}
		require.NoError(b, shuffle.Drop(b.Context()))
	}
}

// BenchmarkIsolation compares a small application's p99 beside a flood with its p99 alone, in
// alternating rounds. The flood's own process is in the idle scheduling class, since it would be on other
// machines, or else competes for the cores like the rest.
func BenchmarkIsolation(b *testing.B) {
	for name, class := range map[string]string{"remote": "--idle", "local": "--other"} {
		b.Run(name, func(b *testing.B) {
			worker := serve(b, local(b, "--memory=512m", "--lease=2s")...)
			small := &smallApplication{b: b, client: worker.connect(b, "small")}
			metric := func(name string) int { return workertest.Metric(b, worker.serving.HTTP, "shuttle_"+name) }
			figures := make(map[string][]float64)
			for range 5 {
				pushAlone, fetchAlone := small.p99s()
				flood := exec.Command("chrt", class, "0", os.Args[0], "-test.run=^$", "-test.bench=FloodProcess")
				flood.Env = append(os.Environ(), floodTarget+"="+worker.serving.Listen[0])
				spilled := metric("spilled_bytes_total")
				require.NoError(b, flood.Start())
				workertest.Await(b, "the flood is spilling", func() bool { return metric("spilled_bytes_total") > spilled })
				start, pushed := time.Now(), metric("pushed_bytes_total")
				push, fetch := small.p99s()
				rate := float64(metric("pushed_bytes_total")-pushed) / time.Since(start).Seconds()
				require.NoError(b, flood.Process.Kill())
				require.ErrorContains(b, flood.Wait(), "killed")
				workertest.Await(b, "the flood's data is gone", func() bool { return metric("spill_files") == 0 })
				for unit, value := range map[string]float64{
					"push-alone-µs": pushAlone, "push-x": push / pushAlone, "flood-MB/s": rate / 1e6,
					"fetch-alone-µs": fetchAlone, "fetch-x": fetch / fetchAlone,
				} {
					figures[unit] = append(figures[unit], value)
				}
			}
			reportSpreads(b, figures)
		})
	}
}

type smallApplication struct {
	b        *testing.B
	client   *client.Client
	shuffles uint64
}

// p99s runs a map of 256 KiB and its reducer every 2 ms, and returns their p99s in microseconds.
func (s *smallApplication) p99s() (push, fetch float64) {
	const samples = 1000
	b, payload := s.b, make([]byte, 256<<10)
	var pushes, fetches []float64
	for ticks := time.Tick(2 * time.Millisecond); len(pushes) < samples; <-ticks {
		s.shuffles++
		shuffle, err := s.client.NewShuffle(b.Context(), s.shuffles)
		require.NoError(b, err)
		start := time.Now()
		writer := shuffle.NewWriter(b.Context(), client.Attempt{})
		require.NoError(b, writer.WriteBatch(0, payload, 1))
		streams, err := writer.Close()
		require.NoError(b, err)
		pushed := time.Now()
		_, err = countBatches(b, shuffle, streams)
		require.NoError(b, err)
		pushes = append(pushes, float64(pushed.Sub(start).Microseconds()))
		fetches = append(fetches, float64(time.Since(pushed).Microseconds()))
		require.NoError(b, shuffle.Drop(b.Context()))
	}
	slices.Sort(pushes)
	slices.Sort(fetches)
	return pushes[samples*99/100], fetches[samples*99/100]
}
