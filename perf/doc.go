// Package perf is the load test behind `shuttle bench`. In the manner of netperf it measures bulk
// pushes, bulk fetches, single round trips and a TeraSort, through the Go client.
//
// It works in rounds. Each round moves the same bytes over plain TCP, into as much memory as the
// worker needs for them, and then through Shuttle, so that both meet the same noise. The first round
// warms up, and compares every byte with its source.
//
// The benchmarks of whole Spark jobs are in the spark directory.
package perf
