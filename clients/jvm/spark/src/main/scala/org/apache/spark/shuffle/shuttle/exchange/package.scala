package org.apache.spark.shuffle.shuttle

/**
 * Spares Spark SQL's exchanges two costs that no shuffle manager can reach: comparing rows with the bounds of ranges,
 * and sending every partition's description with every task.
 *
 * `TuneExchanges` puts a `TunedExchange` in the place of Spark's own. That is a subclass, and equal to it, so all that
 * Spark plans stays the same. If a copy of the plan loses the subclass, only speed is lost.
 */
package object exchange
