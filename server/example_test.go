package server_test

import (
	"context"
	"fmt"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/shuttle-rss/shuttle/server"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A worker runs inside a program, on free ports, and stops with no loss of data.
func Example() {
	worker, err := server.Start(server.Config{
		Listen:      []string{"127.0.0.1:0"},
		HTTP:        "127.0.0.1:0",
		MemoryBytes: 256 << 20,
		Logger:      zerolog.New(os.Stderr).Level(zerolog.WarnLevel),
	})
	check(err)
	// Engines take worker.Addresses(), and browsers worker.HTTPAddress().
	fmt.Println(worker.State())

	check(worker.Drain(context.Background()))
	fmt.Println(worker.State())
	check(worker.Close())
	// Output:
	// ready
	// draining
}

// Two workers report to the program's own registry.
func Example_metrics() {
	registry := prometheus.NewRegistry()
	for range 2 {
		worker, err := server.Start(server.Config{Listen: []string{"127.0.0.1:0"}, MemoryBytes: 64 << 20, Metrics: registry})
		check(err)
		defer func() { check(worker.Close()) }()
	}

	families, err := registry.Gather()
	check(err)
	for _, family := range families {
		if family.GetName() == "shuttle_pushed_bytes_total" {
			fmt.Println(len(family.GetMetric()), "series, by", family.GetMetric()[0].GetLabel()[0].GetName())
		}
	}
	// Output: 2 series, by listen
}
