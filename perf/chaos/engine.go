package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// taskTimeout is the plugins' timeout.
	taskTimeout = 8 * time.Second
	// jobsPerApplication is how often applications come and go. They take turns at one and two replicas.
	jobsPerApplication = 6
)

// openPackages are those of the JDK that the engines' own launchers open.
var openPackages = []string{
	"java.io", "java.lang", "java.lang.invoke", "java.lang.reflect", "java.net", "java.nio", "java.util",
	"java.util.concurrent", "java.util.concurrent.atomic", "jdk.internal.ref", "sun.nio.ch", "sun.nio.cs",
	"sun.security.action", "sun.util.calendar",
}

// engine is Spark or Flink, in a JVM that obeys io.shuttle.perf.chaos.Commands. One goroutine drives it.
type engine struct {
	*jvm
	tally   *tally
	random  *rand.Rand
	proxies []*proxy
	traffic traffic

	jobs   []string
	oracle map[string]string
	// replicas is that of the running application, and 0 if there is none.
	replicas     int
	applications int

	// jobStart is nil between jobs.
	jobStart atomic.Pointer[time.Time]
	// disturbed is held for as long as a fault lasts.
	disturbed sync.Mutex
}

// engineKind says how to start an engine.
type engineKind struct {
	name, mainClass   string
	argumentFile, jar string
}

func startEngine(place place, kind engineKind, seed uint32, tally *tally, random *rand.Rand) (*engine, error) {
	libraries, err := classPath(kind.argumentFile)
	if err != nil {
		return nil, err
	}
	arguments := []string{"-Xms1g", "-Xmx2g"}
	for _, name := range openPackages {
		arguments = append(arguments, "--add-opens=java.base/"+name+"=ALL-UNNAMED")
	}
	arguments = append(arguments, kind.mainClass, fmt.Sprint(seed), fmt.Sprint(taskTimeout.Milliseconds()))
	environment := []string{"CLASSPATH=" + libraries + string(os.PathListSeparator) + kind.jar, "SPARK_LOCAL_IP=127.0.0.1"}
	started, err := startJVM(place, kind.name, environment, arguments...)
	if err != nil {
		return nil, err
	}
	return &engine{jvm: started, tally: tally, random: random}, nil
}

// learnAnswers runs every job on the engine's own shuffle.
func (e *engine) learnAnswers(ctx context.Context) error {
	names, err := e.ask(ctx, "jobs")
	if err != nil {
		return err
	}
	e.jobs, e.oracle = strings.Fields(names), make(map[string]string)
	if _, err := e.ask(ctx, "start-stock"); err != nil {
		return fmt.Errorf("%s did not start: %w", e.name, err)
	}
	for _, job := range e.jobs {
		if e.oracle[job], err = e.ask(ctx, "run", job); err != nil {
			return fmt.Errorf("%s %s failed without Shuttle: %w", e.name, job, err)
		}
		e.tally.note("%s %s on its own shuffle: %s", e.name, job, e.oracle[job])
	}
	return nil
}

// work runs jobs for as long as it is stormy. They may fail.
func (e *engine) work(ctx, stormy context.Context) error {
	var queue []int
	for done := 0; stormy.Err() == nil; done++ {
		if done%jobsPerApplication == 0 {
			if err := e.startApplication(ctx); err != nil {
				return err
			}
		}
		if len(queue) == 0 {
			queue = e.random.Perm(len(e.jobs))
		}
		if err := e.runJob(ctx, e.jobs[queue[0]]); err != nil && !isRefusal(err) {
			return err
		}
		queue = queue[1:]
	}
	return nil
}

// startApplication tries until it succeeds, since an application refuses to start on too few workers.
func (e *engine) startApplication(ctx context.Context) (err error) {
	var addresses []string
	for _, proxy := range e.proxies {
		addresses = append(addresses, proxy.address())
	}
	e.replicas = 1 + e.applications%2
	e.applications++
	await(ctx, hangLimit, restartInterval, func() bool {
		if _, err = e.ask(ctx, "start", strings.Join(addresses, ","), e.replicas); isRefusal(err) {
			e.tally.note("%s did not start an application: %v", e.name, err)
		}
		return !isRefusal(err)
	})
	if isRefusal(err) {
		return fmt.Errorf("%s started no application in %v: %s", e.name, hangLimit, err.Error())
	}
	return err
}

// runAll is the round after the faults, in which no job may fail. It keeps the application that has
// been through them.
func (e *engine) runAll(ctx context.Context) error {
	if e.replicas == 0 {
		if err := e.startApplication(ctx); err != nil {
			return err
		}
	}
	for _, job := range e.jobs {
		err := e.runJob(ctx, job)
		if isRefusal(err) {
			return fmt.Errorf("%s %s failed after the faults had stopped: %w", e.name, job, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runJob returns a refusal if the job failed. Any other error is a violation.
func (e *engine) runJob(ctx context.Context, job string) error {
	start, pushedBefore := time.Now(), e.traffic.toWorkers.Load()
	e.jobStart.Store(&start)
	answer, failure := e.ask(ctx, "run", job)
	e.jobStart.Store(nil)
	if failure != nil && !isRefusal(failure) {
		return failure
	}
	reruns, err := e.takeReruns(ctx)
	if err != nil {
		return err
	}
	result := result{job: e.name + " " + job, replicas: e.replicas, took: time.Since(start), reruns: reruns}
	result.problem = e.judge(job, answer, failure, e.traffic.toWorkers.Load()-pushedBefore)
	e.tally.addResult(result)
	return result.problem
}

func (e *engine) judge(job, answer string, failure error, pushedBytes int64) error {
	switch {
	case failure != nil:
		return failure
	case answer != e.oracle[job]:
		return fmt.Errorf("%w: %s %s gave %s, and %s on the engine's own shuffle",
			errWrongAnswer, e.name, job, answer, e.oracle[job])
	case pushedBytes == 0:
		return fmt.Errorf("%s %s pushed nothing to the workers, so it proves nothing", e.name, job)
	}
	return nil
}

func (e *engine) takeReruns(ctx context.Context) (int, error) {
	count, err := e.ask(ctx, "reruns")
	if isRefusal(err) {
		return 0, fmt.Errorf("%s did not count its reruns: %s", e.name, err.Error())
	}
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

// jobAge is 0 between jobs.
func (e *engine) jobAge() time.Duration {
	if start := e.jobStart.Load(); start != nil {
		return time.Since(*start)
	}
	return 0
}

func isRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}
