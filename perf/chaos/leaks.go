package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shuttle-rss/shuttle/spill"
)

const (
	// leakLimit covers the four leases after which an ended application's files leave HDFS, and the
	// minute that a worker gives a half-sent frame.
	leakLimit    = 90 * time.Second
	leakInterval = 500 * time.Millisecond
	// growthAllowed is for pools and for connections to HDFS, which are made on first use.
	growthAllowed = 16
)

var (
	mustReturnToZero = []string{
		"shuttle_memory_used_bytes", "shuttle_spill_files", "shuttle_spill_file_bytes", "shuttle_shuffles",
		"shuttle_live_outputs",
	}
	mustNotGrow = []string{"go_goroutines", "process_open_fds"}
)

// checkLeaks first looks while the applications still hold their leases, since the end of a lease
// would free what a missed drop has left. Then it kills the engines, and waits for the rest to go.
func (c *cluster) checkLeaks(ctx context.Context) error {
	if err := awaitNothing(ctx, c.dataLeft); err != nil {
		return err
	}
	for _, e := range c.engines {
		e.kill()
	}
	return awaitNothing(ctx, c.resourcesLeft)
}

func awaitNothing(ctx context.Context, findLeft func(context.Context) ([]string, error)) (err error) {
	var left []string
	await(ctx, leakLimit, leakInterval, func() bool {
		left, err = findLeft(ctx)
		return err != nil || len(left) == 0
	})
	if err == nil && len(left) > 0 {
		return fmt.Errorf("%w: %v after the last job, %s", errLeak, leakLimit, strings.Join(left, "; "))
	}
	return err
}

func (c *cluster) dataLeft(ctx context.Context) (left []string, err error) {
	for _, w := range c.workers {
		_, now, err := w.look(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range mustReturnToZero {
			if now[name] != 0 {
				left = append(left, fmt.Sprintf("%s has %s %d", w.name, name, now[name]))
			}
		}
		if files := w.files("*"); len(files) > 0 {
			left = append(left, fmt.Sprintf("%s has %d files on its disk, such as %s", w.name, len(files), files[0]))
		}
	}
	files, err := c.hdfs.files(".")
	if len(files) > 0 {
		left = append(left, fmt.Sprintf("HDFS has %d files, such as %s", len(files), files[0].Name))
	}
	return left, err
}

func (c *cluster) resourcesLeft(ctx context.Context) (left []string, err error) {
	for _, w := range c.workers {
		current, now, err := w.look(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range []string{"shuttle_connections", "shuttle_applications"} {
			if now[name] != 0 {
				left = append(left, fmt.Sprintf("%s has %s %d", w.name, name, now[name]))
			}
		}
		for _, name := range mustNotGrow {
			if now[name] > current.atStart[name]+growthAllowed {
				left = append(left, fmt.Sprintf("%s has %s %d, from %d", w.name, name, now[name], current.atStart[name]))
			}
		}
	}
	entries, err := c.hdfs.root.List(".")
	entries = slices.DeleteFunc(entries, func(entry spill.Info) bool { return entry.Name == workerMarks })
	if len(entries) > 0 {
		left = append(left, fmt.Sprintf("HDFS has the directories of %d applications", len(entries)))
	}
	return left, err
}
