/**
 * Runs the same Spark queries on stock Spark and through Shuttle, and compares rows and costs.
 *
 * <p>A command ({@link Demo}, {@link Bench}, {@link Shares} or {@link Check}) hands a {@link Job} to a {@link
 * Comparison}, which opens one {@link Side} for each {@link Contender}. A side is a child JVM that
 * runs Spark ({@link SparkProcess} outside, {@link SparkDriver} inside) and a {@link Service},
 * which for Shuttle is a {@link Worker}. This process runs no Spark itself, and keeps only one side busy at a time.
 *
 * <p>To measure something new, add an entry to {@link Jobs} or {@link Contender}.
 */
package io.shuttle.perf;
