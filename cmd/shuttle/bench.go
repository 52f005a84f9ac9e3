package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/perf"
)

type benchCommand struct {
	Workers     []string    `placeholder:"HOST:PORT" help:"Workers to measure. Default: start one."`
	SecretFile  secretFile  `placeholder:"FILE" help:"The secret of those workers."`
	TLSCA       string      `name:"tls-ca" placeholder:"FILE" help:"PEM authority of their certificates. Turns TLS on."`
	Mode        []perf.Mode `default:"push,fetch,rr" enum:"push,fetch,rr,sort" help:"push, fetch, rr (round trips), sort."`
	Size        size        `default:"1GiB" help:"Bytes in each round's shuffle."`
	Batch       size        `default:"1MiB" help:"Bytes in each batch."`
	Partitions  int         `default:"16" help:"Partitions of the shuffle."`
	Connections int         `default:"1" help:"Writers, and then readers, at the same time."`
	Replicas    int         `default:"1" help:"Workers that must acknowledge each batch."`
	Duration    duration    `default:"10s" help:"How long to start new rounds."`
	Compress    bool        `help:"Compress batches with LZ4."`
	Congestion  string      `default:"reno" enum:"reno,system" help:"Congestion control of this side's loopback sockets."`
	Memory      size        `default:"${memory}" help:"Memory of the worker that bench starts."`
	JSON        bool        `help:"Print JSON."`
}

func (c *benchCommand) Run(interrupted context.Context) (err error) {
	tlsConfig, err := client.Trusting(c.TLSCA)
	if err != nil {
		return err
	}
	options := perf.Options{
		Secret:           c.SecretFile.Secret,
		TLS:              tlsConfig,
		Workers:          c.Workers,
		Modes:            c.Mode,
		RoundBytes:       int(c.Size),
		BatchBytes:       int(c.Batch),
		Partitions:       c.Partitions,
		Connections:      c.Connections,
		Replicas:         c.Replicas,
		Duration:         time.Duration(c.Duration),
		Compress:         c.Compress,
		SystemCongestion: c.Congestion == "system",
		Progress:         io.Discard,
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		options.Progress = os.Stderr
	}
	if len(c.Workers) == 0 {
		child, startErr := startChild(c.Memory)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, child.stop()) }()
		options.Workers = child.addresses
		options.WorkerPID = child.command.Process.Pid
	}
	report, err := perf.Run(interrupted, options)
	if err != nil {
		return err
	}
	if c.JSON {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	}
	_, err = fmt.Print(report)
	return err
}
