// Command shuttle runs a Shuttle worker, and watches, drains and measures workers.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server"
)

type commandLine struct {
	Serve   serveCommand   `cmd:"" help:"Run a worker."`
	Status  statusCommand  `cmd:"" help:"Show what workers hold and do."`
	Drain   drainCommand   `cmd:"" help:"Have a worker spill everything and exit."`
	Secret  secretCommand  `cmd:"" help:"Make a cluster secret."`
	Bench   benchCommand   `cmd:"" help:"Measure workers against plain TCP."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Printf("shuttle %s (protocol %d, %s, %s/%s)\n",
		server.Version, protocol.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

func main() {
	// After the first signal, a second one has its usual effect.
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(interrupted, stop)
	command := kong.Parse(&commandLine{}, append(parserOptions(), kong.BindTo(interrupted, (*context.Context)(nil)))...)
	command.FatalIfErrorf(command.Run())
}

func parserOptions() []kong.Option {
	return []kong.Option{
		kong.Name("shuttle"),
		kong.Description("Shuttle is a remote shuffle service for Apache Spark and Flink."),
		kong.DefaultEnvars("SHUTTLE"),
		kong.Vars{
			"listen":  server.DefaultListen,
			"http":    "127.0.0.1:" + defaultHTTPPort,
			"memory":  size(server.DefaultMemoryBytes()).String(),
			"sortRun": size(server.DefaultSortRunBytes).String(),
			"lease":   server.DefaultLease.String(),
		},
	}
}
