/**
 * Shuttle's client for the JVM, with no engine's types in it. This package has what writers and readers share: the
 * name and place of a shuffle, and the errors that a caller sees.
 *
 * <pre>
 * write   RecordWriter -&gt; BatchWriter -&gt; Pusher ---------------+
 * read    RecordReader &lt;- Fetcher &lt;- Locator, with a Ledger ---+-- transport -- protocol
 * lease   LeaseKeeper -----------------------------------------+
 * </pre>
 *
 * <p>There are no I/O threads. A task does its own I/O, and the sockets' buffers overlap it with the task's work.
 */
package io.shuttle;
