package org.apache.spark.shuffle

/**
 * Shuttle's shuffle manager for Spark. It lives under Spark's name because it needs classes that are private to Spark.
 *
 * {{{
 * driver   ShuttleDriverPlugin checks Settings, and runs the ShuffleRegistry and LossRecovery, or begins the Fallback
 * map      ShuttleWriter -> (SortingSink) -> RowSink | RelocatableSink | StreamSink -> RecordWriter
 * reduce   ShuttleReader <- RowIterator | DeserializingIterator <- RecordReader <- HadoopStorage
 * }}}
 *
 * The package `sort` has the writer, the reader and the plan rules for shuffles that workers sort. The package
 * `broadcast` chooses joins from true sizes, and broadcasts through the workers.
 *
 * Tasks learn all they need from the `ShuttleHandle`. `Shim` has what differs between Spark's versions.
 */
package object shuttle
