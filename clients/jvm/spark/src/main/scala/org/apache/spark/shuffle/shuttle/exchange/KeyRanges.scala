package org.apache.spark.shuffle.shuttle.exchange

import java.util.Arrays

import org.apache.spark.shuffle.shuttle.sort.{KeyBuffer, KeyEncoder, KeyOrder, SortKeysExec}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, UnsafeRow}
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.catalyst.plans.physical.{HashPartitioning, Partitioning, RangePartitioning}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.types.{DataType, IntegerType}

/**
 * Range partitioning on encoded keys. Spark compares each row with some eight bounds, or with half of them if there are
 * 128 or fewer, and takes both rows apart each time. Here a comparison is mostly one of two numbers.
 */
private[shuttle] object KeyRanges {

  /** None unless the exchange is by range, and its maps make keys anyway. */
  def of(exchange: ShuffleExchangeExec): Option[RangePartitioning] =
    (exchange.outputPartitioning, exchange.child) match {
      case (range: RangePartitioning, _: SortKeysExec) if KeyOrder.canEncode(range.ordering, range) => Some(range)
      case _ => None
    }

  /** Any bounds give the right order. The sample only balances the partitions. */
  def sample(range: RangePartitioning, exchange: ShuffleExchangeExec): Partitioning = {
    val (rows, columns) = KeyScan.of(exchange.child, exchange.output.filter(range.references.contains)) match {
      case Some(scan) => (scan.execute(), scan.output)
      case None => (exchange.inputRDD, exchange.output)
    }
    val bounds = KeySample.bounds(rows, KeyOrder.bind(range.ordering, columns), range.numPartitions)
    new ByRange(RangeOfRow(KeyOrder.bind(range.ordering, exchange.output), bounds))
  }

  /** Hash partitioning is the one kind for which every Spark takes the partition from an expression. */
  private final class ByRange(range: RangeOfRow) extends HashPartitioning(Seq(range), range.bounds.length + 1) {
    override def partitionIdExpression: Expression = range
  }
}

/** The number of bounds that are below a row's key. Each task has a copy of its own. */
private[exchange] final case class RangeOfRow(order: KeyOrder, bounds: Array[Array[Byte]])
    extends Expression
    with CodegenFallback {
  @transient private lazy val encoder = new KeyEncoder(order)

  private val prefixes = bounds.map(bound => prefixOf(bound, bound.length))

  /** It is no `LeafExpression`, since Spark gives those no row. */
  override def children: Seq[Expression] = Nil

  override protected def withNewChildrenInternal(newChildren: IndexedSeq[Expression]): Expression = this

  override def nullable: Boolean = false

  override def dataType: DataType = IntegerType

  override def eval(row: InternalRow): Any = {
    val key = encoder.encode(row.asInstanceOf[UnsafeRow])
    val prefix = prefixOf(key.bytes, key.length)
    val first = countBelow(prefix)
    if (first == bounds.length || prefixes(first) != prefix) first else searchTies(key, first, countBelow(prefix + 1))
  }

  /** Has no branch that depends on the key, since the processor would guess half of them wrong. */
  private def countBelow(prefix: Long): Int = {
    var count = 0
    var left = bounds.length
    while (left > 0) {
      val step = (left + 1) >>> 1
      count += step & ((prefixes(count + step - 1) - prefix) >> 63).toInt
      left -= step
    }
    count
  }

  private def searchTies(key: KeyBuffer, from: Int, until: Int): Int = {
    var low = from
    var high = until
    while (low < high) {
      val middle = (low + high) >>> 1
      val bound = bounds(middle)
      if (Arrays.compareUnsigned(bound, 0, bound.length, key.bytes, 0, key.length) < 0) low = middle + 1
      else high = middle
    }
    low
  }

  /** The first seven bytes, so that it is never negative. */
  private def prefixOf(key: Array[Byte], length: Int): Long = {
    var prefix = 0L
    var index = 0
    while (index < 7) {
      prefix = prefix << 8 | (if (index < length) key(index) & 0xff else 0)
      index += 1
    }
    prefix
  }
}
