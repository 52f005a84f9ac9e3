/**
 * Reads a set of streams, in three steps that know little of each other:
 *
 * <ol>
 *   <li>{@link io.shuttle.read.Locator} lists at the workers until the {@link io.shuttle.read.Ledger} proves that
 *       every expected batch is there.
 *   <li>{@link io.shuttle.read.Fetcher} fetches a list of batches ahead of its caller, and checks them.
 *   <li>{@link io.shuttle.read.RecordReader} decompresses them, and joins records that span batches.
 * </ol>
 *
 * <p>All belong to one thread at a time, but any thread may close a record reader.
 */
package io.shuttle.read;
