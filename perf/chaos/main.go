package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

const (
	defaultTime = 2 * time.Minute
	// randomSeeds keeps a seed short enough to type.
	randomSeeds = 1_000_000
)

var errInterrupted = errors.New("interrupted")

type options struct {
	Time     time.Duration `help:"How long faults are injected. Default: 2m, or no limit with --faults."`
	Faults   int           `help:"Stop injecting once so many faults have been counted."`
	Seed     *uint32       `help:"Seed of the data, the order of jobs and the faults. Default: a random one."`
	KeepLogs bool          `help:"Keep the logs of a run that passes, too."`

	Shuttle  string `required:"" type:"existingfile" help:"The worker's binary."`
	HDFS     string `required:"" type:"existingfile" help:"The argument file of perf/hdfs."`
	Spark    string `and:"spark" type:"existingfile" help:"The argument file of perf/spark."`
	SparkJar string `and:"spark" type:"existingfile" help:"Shuttle's jar for that Spark."`
	Flink    string `and:"flink" type:"existingfile" help:"The argument file of perf/chaos/flink."`
	FlinkJar string `and:"flink" type:"existingfile" help:"Shuttle's jar for that Flink."`
}

func (o *options) Run(interrupted context.Context) error {
	switch {
	case o.Time < 0 || o.Faults < 0:
		return errors.New("the time and the number of faults cannot be negative")
	case o.Spark == "" && o.Flink == "":
		return errors.New("name an engine: spark, flink or both")
	case o.Time == 0 && o.Faults == 0:
		o.Time = defaultTime
	}
	if o.Seed == nil {
		o.Seed = new(rand.Uint32N(randomSeeds))
	}
	run, err := newRun(*o)
	if err != nil {
		return err
	}
	verdict := run.execute(interrupted)
	keepLogs := o.KeepLogs || verdict != nil && !errors.Is(verdict, errInterrupted)
	verdict = errors.Join(verdict, run.close(keepLogs))
	run.report(os.Stdout, verdict)
	if keepLogs {
		fmt.Println("The logs are in", run.place.logs)
	}
	return verdict
}

func main() {
	// Neither a closed pipe nor a second Ctrl-C may cut the clean-up short.
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	interrupted, interrupt := context.WithCancelCause(context.Background())
	go func() {
		<-signals
		interrupt(errInterrupted)
	}()

	command := kong.Parse(&options{},
		kong.Name("chaos"),
		kong.Description("Runs real jobs through Shuttle under faults, and fails on a wrong answer, a hang or a leak."),
		kong.BindTo(interrupted, (*context.Context)(nil)))
	command.FatalIfErrorf(command.Run())
}
