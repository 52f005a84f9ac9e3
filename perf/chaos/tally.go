package main

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

const clockFormat = "15:04:05.000"

// result is one run of a job through Shuttle.
type result struct {
	job      string
	replicas int
	took     time.Duration
	reruns   int
	problem  error
}

// counts are of some results, or of the whole run.
type counts struct {
	faults, runs, replicated, reruns, failed, wrong int
}

func (c *counts) add(result result) {
	c.runs++
	c.reruns += result.reruns
	if result.replicas > 1 {
		c.replicated++
	}
	if isRefusal(result.problem) {
		c.failed++
	}
	if errors.Is(result.problem, errWrongAnswer) {
		c.wrong++
	}
}

// tally keeps what has happened, and writes it to a journal to be read beside the other logs.
type tally struct {
	journal io.Writer

	mutex   sync.Mutex
	faults  map[string]int
	results []result
}

func newTally(journal io.Writer) *tally {
	return &tally{journal: journal, faults: make(map[string]int)}
}

func (t *tally) note(format string, arguments ...any) {
	// The verdict does not rest on the journal.
	_, _ = fmt.Fprintln(t.journal, time.Now().Format(clockFormat), fmt.Sprintf(format, arguments...))
}

func (t *tally) addFault(kind string, began time.Time, hit string) {
	t.note("fault since %s, %s: %s", began.Format(clockFormat), kind, hit)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.faults[kind]++
}

func (t *tally) addResult(result result) {
	outcome := "right"
	if result.problem != nil {
		outcome = result.problem.Error()
	}
	t.note("job %s, replicas %d, %v, %d tasks rerun: %s",
		result.job, result.replicas, result.took.Round(time.Millisecond), result.reruns, outcome)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.results = append(t.results, result)
}

func (t *tally) totals() (totals counts) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, count := range t.faults {
		totals.faults += count
	}
	for _, result := range t.results {
		totals.add(result)
	}
	return totals
}
