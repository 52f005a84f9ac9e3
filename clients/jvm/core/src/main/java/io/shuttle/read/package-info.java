/**
 * Reads a set of streams, in three steps that know little of each other:
 *
 * <ol>
 *   <li>{@link io.shuttle.read.Locator} searches the workers and shared storage until the {@link
 *       io.shuttle.read.Ledger} proves that every expected batch is there.
 *   <li>{@link io.shuttle.read.Fetcher} gets a list of pieces ahead of its caller, from workers or files, and checks
 *       them.
 *   <li>{@link io.shuttle.read.RecordReader} decompresses them, and joins records that span batches.
 * </ol>
 *
 * <p>{@link io.shuttle.read.BatchReader} takes the third step's place for an engine that orders and joins batches itself.
 *
 * <p>{@link io.shuttle.read.KeyedReader} takes the third step's place in a keyed shuffle:
 *
 * <pre>
 * raw batches   Fetcher -&gt; RecordReader -&gt; RawCursor -&gt; the engine's RecordSorter -+
 * sorted runs   Fetcher -&gt; ChunkFeed -&gt; for each run, ChunkQueue -&gt; RunCursor -----+-&gt; Merge
 * </pre>
 *
 * <p>All belong to one thread at a time, but any thread may close a reader.
 */
package io.shuttle.read;
