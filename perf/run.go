package perf

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"

	client "github.com/shuttle-rss/shuttle/clients/go"
)

// run is the state of a load test.
type run struct {
	options  Options
	source   source
	client   *client.Client
	ceiling  *ceiling
	shuffles uint64
}

// tally is what some rounds have measured.
type tally struct {
	tcp, push, fetch, sort        meter
	sortedBytes, rawBytes         int
	pushLatencies, fetchLatencies *latencies
}

// Run measures the workers.
func Run(ctx context.Context, options Options) (_ *Report, err error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	r := &run{options: options, source: newSource()}
	r.client, err = client.Start(ctx, client.Config{
		Workers:            options.Workers,
		Secret:             options.Secret,
		TLS:                options.TLS,
		Replicas:           options.Replicas,
		Name:               "shuttle bench",
		DisableCompression: !options.Compress,
		Dial:               options.dial,
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.client.Close()) }()
	if r.ceiling, err = newCeiling(ctx, options, r.source); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.ceiling.close()) }()
	measured, err := r.rounds(ctx)
	if err != nil {
		return nil, err
	}
	return r.report(measured), nil
}

func (r *run) newTally() *tally {
	return &tally{
		push:           meter{workerPID: r.options.WorkerPID},
		fetch:          meter{workerPID: r.options.WorkerPID},
		sort:           meter{workerPID: r.options.WorkerPID},
		pushLatencies:  newLatencies(),
		fetchLatencies: newLatencies(),
	}
}

func (r *run) rounds(ctx context.Context) (*tally, error) {
	bar := progressbar.NewOptions64(r.options.Duration.Milliseconds(),
		progressbar.OptionSetWriter(r.options.Progress),
		progressbar.OptionSetDescription("warming up"),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionSetWidth(20),
		progressbar.OptionClearOnFinish())
	// A progress bar that cannot be drawn is no reason to lose the measurement.
	defer func() { _ = bar.Finish() }()
	if err := r.round(ctx, r.newTally(), true); err != nil {
		return nil, err
	}
	measured := r.newTally()
	for start := time.Now(); time.Since(start) < r.options.Duration || len(measured.tcp.rates) == 0; {
		if err := r.round(ctx, measured, false); err != nil {
			return nil, err
		}
		bar.Describe(r.report(measured).headline())
		_ = bar.Set64(min(time.Since(start).Milliseconds(), bar.GetMax64()-1))
	}
	return measured, nil
}

func (r *run) wants(modes ...Mode) bool {
	return slices.ContainsFunc(modes, func(mode Mode) bool { return slices.Contains(r.options.Modes, mode) })
}

func (r *run) round(ctx context.Context, into *tally, warmUp bool) error {
	if err := into.tcp.measure(r.ceiling.transfer); err != nil {
		return fmt.Errorf("plain TCP: %w", err)
	}
	if r.wants(Push, Fetch) {
		err := r.withShuffle(ctx, func(b *bulk) error {
			err := into.push.measure(func() (int, error) { return b.push(ctx) })
			switch {
			case err == nil && warmUp:
				_, err = b.fetch(ctx, r.options.BatchBytes)
			case err == nil && r.wants(Fetch):
				err = into.fetch.measure(func() (int, error) { return b.fetch(ctx, spotCheckBytes) })
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if r.wants(Sort) {
		err := r.withShuffle(ctx, func(b *bulk) error {
			return into.sort.measure(func() (int, error) { return teraSort(ctx, b, into) })
		})
		if err != nil {
			return err
		}
	}
	if !r.wants(RequestResponse) {
		return nil
	}
	return r.withShuffle(ctx, func(b *bulk) error { return roundTrips(ctx, b, into.pushLatencies, into.fetchLatencies) })
}

func (r *run) withShuffle(ctx context.Context, use func(*bulk) error) error {
	r.shuffles++
	shuffle, err := r.client.NewShuffle(ctx, r.shuffles)
	if err != nil {
		return err
	}
	if err := use(&bulk{options: r.options, source: r.source, shuffle: shuffle}); err != nil {
		return err
	}
	return shuffle.Drop(ctx)
}

func (r *run) report(measured *tally) *Report {
	report := &Report{
		Rounds:       len(measured.tcp.rates),
		RoundBytes:   r.options.RoundBytes,
		BatchBytes:   r.options.BatchBytes,
		Partitions:   r.options.Partitions,
		Connections:  r.options.Connections,
		Compressed:   r.options.Compress,
		Congestion:   r.ceiling.congestion(),
		TCP:          measured.tcp.summary(&measured.tcp),
		Push:         measured.push.summary(&measured.tcp),
		Fetch:        measured.fetch.summary(&measured.tcp),
		Sort:         measured.sort.summary(&measured.tcp),
		SortedShare:  float64(measured.sortedBytes) / float64(max(1, measured.sortedBytes+measured.rawBytes)),
		PushLatency:  measured.pushLatencies.percentiles(),
		FetchLatency: measured.fetchLatencies.percentiles(),
	}
	report.TCPBytesPerSecond = report.TCP.median()
	report.PushBytesPerSecond = report.Push.median()
	report.FetchBytesPerSecond = report.Fetch.median()
	return report
}
