package main

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/shuttle-rss/shuttle/spill"
)

const (
	// workerWait is how long tasks wait for one worker. Outages fall on both sides of it.
	workerWait = taskTimeout / 4
	maxOutage  = workerWait * 3 / 2
	// An engine is sometimes frozen for so long that it loses its lease.
	maxEngineFreeze = lease * 3 / 2
)

// withWorker runs a fault on a worker that suits it, holds data, and has no other fault.
func (a *attempt) withWorker(suits func(*worker) bool, inject func(*worker, *life) (string, error)) (string, error) {
	for _, index := range a.random.Perm(len(a.workers)) {
		w := a.workers[index]
		if !suits(w) || !w.disturbed.TryLock() {
			continue
		}
		current, now, err := w.look(a.ctx)
		if err == nil && now.heldBytes() > 0 {
			defer w.disturbed.Unlock()
			return inject(w, current)
		}
		w.disturbed.Unlock()
		if err != nil {
			return "", err
		}
	}
	return "", nil
}

// withHDFS runs a fault if HDFS holds data, and has no other fault.
func (a *attempt) withHDFS(inject func(files []spill.Info) (string, error)) (string, error) {
	if !a.hdfs.disturbed.TryLock() {
		return "", nil
	}
	defer a.hdfs.disturbed.Unlock()
	files, err := a.hdfs.files(".")
	if err != nil || len(files) == 0 {
		return "", err
	}
	return inject(files)
}

func isMortal(w *worker) bool {
	return !w.immortal
}

func (a *attempt) killWorker() (string, error) {
	return a.withWorker(isMortal, func(w *worker, _ *life) (string, error) {
		w.kill()
		return a.restart(w)
	})
}

func (a *attempt) drainWorker() (string, error) {
	return a.withWorker(isMortal, func(w *worker, current *life) (string, error) {
		current.doomed.Store(true)
		current.signal(syscall.SIGTERM)
		select {
		case <-current.exited:
		case <-a.ctx.Done():
			return "", context.Cause(a.ctx)
		case <-time.After(hangLimit):
			current.signal(syscall.SIGQUIT)
			sleep(a.ctx, dumpTime)
			return "", fmt.Errorf("%w: %s did not drain in %v. Its log has its goroutines", errHang, w.name, hangLimit)
		}
		if !current.state().Success() {
			return "", fmt.Errorf("%s failed to drain (%v)", w.name, current.state())
		}
		return a.restart(w)
	})
}

// restart mostly brings a worker back before tasks give up on it.
func (a *attempt) restart(w *worker) (string, error) {
	outage := min(upTo(a.random, maxOutage), upTo(a.random, maxOutage))
	sleep(a.ctx, outage)
	return fmt.Sprintf("%s, down for %v", w.name, outage), w.start(a.ctx)
}

func (a *attempt) freezeWorker() (string, error) {
	return a.withWorker(func(*worker) bool { return true }, func(w *worker, current *life) (string, error) {
		return a.freeze(w.name, current.process, maxOutage), nil
	})
}

func (a *attempt) freezeEngine() (string, error) {
	e := pick(a.random, a.engines)
	if e.jobAge() == 0 || !e.disturbed.TryLock() {
		return "", nil
	}
	defer e.disturbed.Unlock()
	return a.freeze(e.name, e.process, maxEngineFreeze), nil
}

func (a *attempt) freezeHDFS() (string, error) {
	return a.withHDFS(func([]spill.Info) (string, error) {
		return a.freeze(a.hdfs.name, a.hdfs.process, maxOutage), nil
	})
}

func (a *attempt) freeze(name string, process *process, limit time.Duration) string {
	length := upTo(a.random, limit)
	if !process.freeze(a.ctx, length) {
		return ""
	}
	return fmt.Sprintf("%s, for %v", name, length)
}

func (a *attempt) stopDatanode() (string, error) {
	return a.withHDFS(func([]spill.Info) (string, error) {
		number, outage := a.random.IntN(datanodes), upTo(a.random, maxOutage)
		if _, err := a.hdfs.ask(a.ctx, "stop-datanode", number); err != nil {
			return "", err
		}
		sleep(a.ctx, outage)
		_, err := a.hdfs.ask(a.ctx, "start-datanode", number)
		return fmt.Sprintf("datanode %d, down for %v", number, outage), err
	})
}
