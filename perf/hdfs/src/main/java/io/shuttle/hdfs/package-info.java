/**
 * A real HDFS in one process, on loopback only, for tests and for trying Shuttle.
 *
 * <p>{@link io.shuttle.hdfs.Main} starts it, and {@link io.shuttle.hdfs.Commands} lists what a test can do to it. One
 * thread runs the commands, in order.
 */
package io.shuttle.hdfs;
