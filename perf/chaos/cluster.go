package main

import (
	"context"
	"errors"
)

// cluster is all that a run has started.
type cluster struct {
	hdfs    *hdfs
	workers []*worker
	engines []*engine
	traps   traps
}

// startWorkers also gives each engine a proxy for each worker.
func (c *cluster) startWorkers(ctx context.Context, place place, binary string, crashed func(error)) error {
	if err := c.hdfs.awaitReady(ctx); err != nil {
		return err
	}
	for _, layout := range layouts {
		w, err := newWorker(place, binary, layout, c.hdfs, crashed)
		if err != nil {
			return err
		}
		c.workers = append(c.workers, w)
		if err := w.start(ctx); err != nil {
			return err
		}
		for _, e := range c.engines {
			proxy, err := startProxy(w.address, &c.traps, &e.traffic)
			if err != nil {
				return err
			}
			e.proxies = append(e.proxies, proxy)
		}
	}
	return nil
}

// movedBytes is the data that has gone to workers and come from them.
func (c *cluster) movedBytes() (sum int64) {
	for _, e := range c.engines {
		sum += e.traffic.toWorkers.Load() + e.traffic.fromWorkers.Load()
	}
	return sum
}

// counted adds up one of the workers' counters. It lacks what they did between their last look and their end.
func (c *cluster) counted(name string) (sum int64) {
	for _, w := range c.workers {
		sum += w.counted(name)
	}
	return sum
}

// close kills everything, since no data is wanted.
func (c *cluster) close() (err error) {
	for _, e := range c.engines {
		e.kill()
		for _, proxy := range e.proxies {
			err = errors.Join(err, proxy.close())
		}
	}
	for _, w := range c.workers {
		err = errors.Join(err, w.close())
	}
	if c.hdfs != nil {
		c.hdfs.close()
	}
	return err
}
