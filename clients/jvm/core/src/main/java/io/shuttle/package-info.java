/**
 * Shuttle's client for the JVM, with no engine's types in it. This package has what writers and readers share: the
 * name and place of a shuffle, and the errors that a caller sees.
 *
 * <pre>
 * write   RecordWriter -&gt; BatchWriter -&gt; Pusher ---------------+
 * lease   LeaseKeeper -----------------------------------------+-- transport -- protocol
 * read    RecordReader &lt;- Fetcher &lt;- Locator, with a Ledger ---+
 *                            +----------+-- storage -- the engine's SharedStorage
 * </pre>
 *
 * <p>A task does its own I/O with workers, and the sockets' buffers overlap it with the task's work. Bounded pools of
 * threads make the calls that have no deadline of their own: those to shared storage, and the look-ups of names.
 */
package io.shuttle;
