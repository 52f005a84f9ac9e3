package main

import (
	"context"
	"math/rand/v2"
)

// fault is one kind of fault.
type fault struct {
	name string
	// weight is its share of the tries.
	weight int
	// inject causes the fault and mends it again. It says what it hit, or nothing if it found nothing
	// in use to hit. Such a try is not counted.
	inject func(*attempt) (hit string, err error)
}

// attempt is one try at a fault.
type attempt struct {
	*cluster
	ctx    context.Context
	random *rand.Rand
}

var faults = []fault{
	{"kill -9 of a worker", 6, (*attempt).killWorker},
	{"planned stop of a worker", 6, (*attempt).drainWorker},
	{"SIGSTOP of a worker", 5, (*attempt).freezeWorker},
	{"SIGSTOP of an engine", 1, (*attempt).freezeEngine},
	{"SIGSTOP of HDFS", 3, (*attempt).freezeHDFS},
	{"datanode stopped", 3, (*attempt).stopDatanode},
	{"connection cut in a request", 13, onWire(cutConnection, requestSpots)},
	{"connection cut in a reply", 13, onWire(cutConnection, replySpots)},
	{"acknowledgement lost", 8, onWire(cutConnection, acknowledgementSpots)},
	{"connection gone silent", 3, onWire(silence, requestSpots, replySpots)},
	{"bit flipped in a request", 17, onWire(flipBit, requestSpots)},
	{"bit flipped in a reply", 17, onWire(flipBit, replySpots)},
	{"local disk full", 10, (*attempt).fillLocalDisk},
	{"HDFS full", 7, (*attempt).fillHDFS},
	{"bit flipped in a local spill file", 7, (*attempt).flipInLocalFile},
	{"bit flipped in a spill file on HDFS", 5, (*attempt).flipInHDFSFile},
	{"local spill file cut short", 2, (*attempt).truncateLocalFile},
}

func pickFault(random *rand.Rand) fault {
	var weighted []fault
	for _, kind := range faults {
		for range kind.weight {
			weighted = append(weighted, kind)
		}
	}
	return pick(random, weighted)
}
