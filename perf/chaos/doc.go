// Command chaos runs real Spark and Flink jobs on real workers and HDFS under a rain of faults. It is
// behind "make chaos", needs no privilege, and disturbs only what it has started itself.
//
//	engine (a JVM) ──▶ proxy ──▶ worker ──▶ local directory
//	       │                        └─────▶ HDFS
//	       └───────── direct reads ───────▶ HDFS
//
// A run has four steps, in run.go:
//
//  1. Each engine runs each of its jobs on its own shuffle. Those answers are the oracle.
//  2. The engines run the same jobs through Shuttle, over and over, while the storm injects faults. A
//     job may fail, but it may not hang or give another answer.
//  3. The faults stop. Every job runs once more, and must succeed.
//  4. The workers must then hold nothing.
//
// Each engine and each fault has a goroutine. The first violation ends the run.
//
// The seed fixes the data, the order of the jobs and the faults that are tried. Which bytes a fault
// meets depends on timing too, so a seed does not replay a run exactly.
package main
