/**
 * The wire format of PROTOCOL.md, which has the byte diagrams. Bytes in, bytes out: no I/O and no retries.
 *
 * <p>Every buffer is little-endian. Decoders trust nothing, and throw only {@link
 * io.shuttle.protocol.ProtocolException}. Mutable objects here belong to one thread at a time.
 */
package io.shuttle.protocol;
