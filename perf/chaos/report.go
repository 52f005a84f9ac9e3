package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	faultRow = "%-38s%9v\n"
	jobRow   = "%-38s%9v%14v%14v%8v%15v\n"

	maxFailuresShown = 10
	maxFailureLength = 300
)

// report is for after the run, when nothing else touches the tally.
func (r *run) report(output io.Writer, verdict error) {
	var text strings.Builder
	r.tally.writeFaults(&text)
	r.tally.writeJobs(&text)
	r.tally.writeFailures(&text)
	bytes := func(name string) string { return humanize.Bytes(uint64(r.counted("shuttle_" + name + "_bytes_total"))) }
	fmt.Fprintf(&text, "\nWorkers took at least %s, served %s, sorted %s and spilled %s.\n",
		bytes("pushed"), bytes("fetched"), bytes("sorted"), bytes("spilled"))
	fmt.Fprintf(&text, "Seed %d, %v: %s\n", *r.Seed, time.Since(r.start).Round(time.Second), conclusion(verdict))
	// The exit code has the verdict too.
	_, _ = io.WriteString(output, text.String())
}

func conclusion(verdict error) string {
	if verdict == nil {
		return "PASSED, with no wrong answer, no hang and no leak."
	}
	for _, violation := range []error{errWrongAnswer, errHang, errLeak} {
		if errors.Is(verdict, violation) {
			return fmt.Sprintf("FAILED, with a %v.", violation)
		}
	}
	if errors.Is(verdict, errInterrupted) {
		return "interrupted, so there is no verdict."
	}
	return "FAILED."
}

func (t *tally) writeFaults(text *strings.Builder) {
	fmt.Fprintf(text, "\n"+faultRow, "fault", "injected")
	for _, kind := range faults {
		fmt.Fprintf(text, faultRow, kind.name, t.faults[kind.name])
	}
	fmt.Fprintf(text, faultRow, "all", t.totals().faults)
}

func (t *tally) writeJobs(text *strings.Builder) {
	byJob := make(map[string]counts)
	for _, result := range t.results {
		counts := byJob[result.job]
		counts.add(result)
		byJob[result.job] = counts
	}
	fmt.Fprintf(text, "\n"+jobRow, "job", "runs", "2 replicas", "tasks rerun", "failed", "wrong answers")
	row := func(name string, c counts) {
		fmt.Fprintf(text, jobRow, name, c.runs, c.replicated, c.reruns, c.failed, c.wrong)
	}
	for _, job := range slices.Sorted(maps.Keys(byJob)) {
		row(job, byJob[job])
	}
	row("all", t.totals())
}

func (t *tally) writeFailures(text *strings.Builder) {
	failed := slices.DeleteFunc(slices.Clone(t.results), func(result result) bool { return !isRefusal(result.problem) })
	for _, result := range failed[:min(len(failed), maxFailuresShown)] {
		fmt.Fprintf(text, "\n%s failed: %.*s\n", result.job, maxFailureLength, result.problem)
	}
}
