package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

const progressInterval = 10 * time.Second

// The violations that the report counts.
var (
	errWrongAnswer = errors.New("wrong answer")
	errHang        = errors.New("hang")
	errLeak        = errors.New("leak")
)

type run struct {
	options
	cluster
	place place
	tally *tally
	start time.Time
	// generators counts the streams of random numbers that were taken from the seed.
	generators uint64
}

func newRun(options options) (*run, error) {
	place, err := newPlace()
	if err != nil {
		return nil, err
	}
	journal, err := place.openLog("chaos")
	if err != nil {
		return nil, errors.Join(err, place.remove(false))
	}
	return &run{options: options, place: place, tally: newTally(journal), start: time.Now()}, nil
}

// execute returns the first violation, or what kept the run from its end.
func (r *run) execute(interrupted context.Context) error {
	ctx, fail := context.WithCancelCause(interrupted)
	defer fail(nil)
	go r.showProgress(ctx)
	for _, step := range []struct {
		announcement string
		take         func(context.Context) error
	}{
		{fmt.Sprintf("Seed %d. Starting up, and running each job on the engine's own shuffle.", *r.Seed),
			func(ctx context.Context) error { return r.prepare(ctx, fail) }},
		{"Running jobs through Shuttle, and injecting faults.", r.runStorm},
		{"The faults have stopped. Running each job once more.", r.runCalm},
		{"Waiting for the workers to hold nothing.", r.checkLeaks},
	} {
		r.say(step.announcement)
		err := step.take(ctx)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
	}
	return r.checkCoverage()
}

func (r *run) prepare(ctx context.Context, crashed func(error)) (err error) {
	if r.hdfs, err = startHDFS(r.place, r.HDFS); err != nil {
		return err
	}
	for _, kind := range []engineKind{
		{name: "spark", mainClass: "io.shuttle.perf.chaos.SparkEngine", argumentFile: r.Spark, jar: r.SparkJar},
		{name: "flink", mainClass: "io.shuttle.perf.chaos.FlinkEngine", argumentFile: r.Flink, jar: r.FlinkJar},
	} {
		if kind.argumentFile == "" {
			continue
		}
		started, err := startEngine(r.place, kind, *r.Seed, r.tally, r.newRandom())
		if err != nil {
			return err
		}
		r.engines = append(r.engines, started)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.startWorkers(ctx, r.place, r.Shuttle, crashed) })
	for _, e := range r.engines {
		group.Go(func() error { return e.learnAnswers(ctx) })
	}
	return group.Wait()
}

func (r *run) runStorm(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	stormy, calm := context.WithCancel(ctx)
	defer calm()
	group.Go(func() error {
		defer calm()
		return r.storm(ctx)
	})
	for _, e := range r.engines {
		group.Go(func() error { return e.work(ctx, stormy) })
	}
	return group.Wait()
}

func (r *run) runCalm(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, e := range r.engines {
		group.Go(func() error { return e.runAll(ctx) })
	}
	return group.Wait()
}

// checkCoverage refuses to pass a run that has left the workers' main paths idle.
func (r *run) checkCoverage() error {
	wanted := []string{"shuttle_pushed_bytes_total", "shuttle_fetched_bytes_total", "shuttle_spilled_bytes_total"}
	if r.Spark != "" {
		wanted = append(wanted, "shuttle_sorted_bytes_total")
	}
	for _, name := range wanted {
		if r.counted(name) == 0 {
			return fmt.Errorf("%s is 0 at every worker, so the run proves too little", name)
		}
	}
	return nil
}

// newRandom gives each user a stream of its own, so that timing cannot change what another draws.
func (r *run) newRandom() *rand.Rand {
	r.generators++
	return rand.New(rand.NewPCG(uint64(*r.Seed), r.generators))
}

func (r *run) showProgress(ctx context.Context) {
	for sleep(ctx, progressInterval); ctx.Err() == nil; sleep(ctx, progressInterval) {
		if totals := r.tally.totals(); totals.faults+totals.runs > 0 {
			r.say(fmt.Sprintf("%d faults, %d jobs, %d tasks rerun, %d jobs failed",
				totals.faults, totals.runs, totals.reruns, totals.failed))
		}
	}
}

func (r *run) say(text string) {
	r.tally.note("%s", text)
	fmt.Fprintf(os.Stderr, "%6v  %s\n", time.Since(r.start).Round(time.Second), text)
}

func (r *run) close(keepLogs bool) error {
	return errors.Join(r.cluster.close(), r.place.remove(keepLogs))
}
