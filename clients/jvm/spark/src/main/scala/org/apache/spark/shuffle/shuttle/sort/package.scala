package org.apache.spark.shuffle.shuttle

/**
 * Has the workers do the sort that Spark SQL plans above an exchange. Nothing here is loaded without Spark SQL.
 *
 * {{{
 * plan     TagExchanges notes the order on the exchange. MoveSorts later puts SortKeysExec under the exchange, and
 *          MergingReadExec in place of the sort.
 * map      KeyedRowSink <- KeyEncoder <- ValueEncoder -> KeyBuffer
 * reduce   MergingReadRDD <- KeyedRows <- KeyedReader, which gives what came raw to the SpillingSorter
 * }}}
 *
 * The exchange stays Spark's own and never claims an order, so adaptive execution coalesces, splits, reuses and demotes
 * it as always. A reader that wants no order drops the keys.
 */
package object sort
