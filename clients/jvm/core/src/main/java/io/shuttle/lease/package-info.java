/**
 * Keeps an application's data alive at the workers, picks the workers of each shuffle, and tells them which shuffles it
 * has dropped. One process of an application runs one {@link io.shuttle.lease.LeaseKeeper}, which is thread-safe.
 */
package io.shuttle.lease;
