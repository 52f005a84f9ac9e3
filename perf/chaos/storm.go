package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Faults are paced by the data that moves, so that they meet data in use, and so that a job meets
// about as many on a slow machine as on a fast one.
const (
	meanBytesPerTry = 12 << 20
	// maxJitter lets a fault fall between two stages too.
	maxJitter = 150 * time.Millisecond
	// maxGap keeps faults coming while tasks wait.
	maxGap = time.Second

	maxTriesAtOnce = 8
	// mercyAfter so long in one job, the faults wait for it. If it still does not end, it hangs.
	mercyAfter = 45 * time.Second
)

// storm injects faults until there are enough or the time is up. When it returns, all are mended.
func (r *run) storm(ctx context.Context) error {
	tries, ctx := errgroup.WithContext(ctx)
	tries.SetLimit(maxTriesAtOnce)
	random := r.newRandom()
	for start := time.Now(); ; {
		r.pace(ctx, random)
		if ctx.Err() != nil || r.hasHadEnough(time.Since(start)) {
			return tries.Wait()
		}
		kind := pickFault(random)
		attempt := &attempt{cluster: &r.cluster, ctx: ctx, random: r.newRandom()}
		tries.Go(func() error {
			began := time.Now()
			hit, err := kind.inject(attempt)
			if err != nil {
				return fmt.Errorf("%s: %w", kind.name, err)
			}
			if hit != "" {
				r.tally.addFault(kind.name, began, hit)
			}
			return nil
		})
	}
}

func (r *run) hasHadEnough(elapsed time.Duration) bool {
	return r.Time > 0 && elapsed >= r.Time || r.Faults > 0 && r.tally.totals().faults >= r.Faults
}

func (r *run) pace(ctx context.Context, random *rand.Rand) {
	due := r.movedBytes() + int64(random.ExpFloat64()*meanBytesPerTry)
	await(ctx, maxGap, pollInterval, func() bool { return r.movedBytes() >= due })
	sleep(ctx, upTo(random, maxJitter))
	await(ctx, hangLimit, pollInterval, func() bool {
		return !slices.ContainsFunc(r.engines, func(e *engine) bool { return e.jobAge() > mercyAfter })
	})
}
