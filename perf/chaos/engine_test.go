package main

import (
	"io"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

// scripted stands in for a JVM. It answers "reruns" with 3, and "run" as told, having pushed so many bytes.
type scripted struct {
	engine      *engine
	answer      string
	pushedBytes int64
}

func (s *scripted) Write(question []byte) (int, error) {
	if strings.HasPrefix(string(question), "reruns") {
		s.engine.answers <- "ok 3"
	} else {
		s.engine.traffic.toWorkers.Add(s.pushedBytes)
		s.engine.answers <- s.answer
	}
	return len(question), nil
}

func engineThatAnswers(answer string, pushedBytes int64) *engine {
	e := &engine{
		jvm:      &jvm{name: "spark", answers: make(chan string, 1)},
		tally:    newTally(io.Discard),
		jobs:     []string{"join"},
		oracle:   map[string]string{"join": "10 rows with digest 01"},
		replicas: 1,
	}
	e.input = &scripted{engine: e, answer: answer, pushedBytes: pushedBytes}
	return e
}

func TestTheOraclesAnswerPasses(t *testing.T) {
	e := engineThatAnswers("ok 10 rows with digest 01", 1)
	require.NoError(t, e.runAll(t.Context()))
	require.Equal(t, counts{runs: 1, reruns: 3}, e.tally.totals())
}

func TestAnotherAnswerFailsTheRun(t *testing.T) {
	e := engineThatAnswers("ok 10 rows with digest 02", 1)
	err := e.runAll(t.Context())
	require.ErrorIs(t, err, errWrongAnswer)
	require.False(t, isRefusal(err), "the storm would go on")
	require.Equal(t, "FAILED, with a wrong answer.", conclusion(err))
	require.Equal(t, counts{runs: 1, reruns: 3, wrong: 1}, e.tally.totals())
}

func TestAJobThatPassesTheWorkersByFailsTheRun(t *testing.T) {
	err := engineThatAnswers("ok 10 rows with digest 01", 0).runAll(t.Context())
	require.ErrorContains(t, err, "pushed nothing")
	require.False(t, isRefusal(err), "the storm would go on")
}

func TestAJobMayFailOnlyUnderFaults(t *testing.T) {
	e := engineThatAnswers("error no worker takes data", 1)
	require.True(t, isRefusal(e.runJob(t.Context(), "join")))
	require.Equal(t, counts{runs: 1, reruns: 3, failed: 1}, e.tally.totals())
	require.ErrorContains(t, e.runAll(t.Context()), "failed after the faults had stopped: no worker takes data")
}

func TestAJobThatNeverEndsFailsTheRun(t *testing.T) {
	ended, err := startProcess(exec.Command("true"))
	require.NoError(t, err)
	ended.kill()
	synctest.Test(t, func(t *testing.T) {
		e := engineThatAnswers("", 0)
		e.process, e.input = ended, io.Discard
		err := e.runJob(t.Context(), "join")
		require.ErrorIs(t, err, errHang)
		require.False(t, isRefusal(err), "the storm would go on")
	})
}
