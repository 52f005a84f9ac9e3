/** Measures the JVM client, for comparison with {@code shuttle bench}. It is in no shipped jar. */
package io.shuttle.bench;
