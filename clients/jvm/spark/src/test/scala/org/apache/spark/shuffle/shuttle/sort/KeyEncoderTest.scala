package org.apache.spark.shuffle.shuttle.sort

import java.util.Arrays

import scala.util.Random

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.GenerateOrdering
import org.apache.spark.sql.catalyst.plans.physical.{HashPartitioning, SinglePartition}
import org.apache.spark.sql.types._
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

/** The oracle is the ordering that Spark generates for its own sort. */
class KeyEncoderTest {
  private val Rows = 60

  @Test def everyAtomicTypeInEveryDirection(): Unit =
    for ((dataType, seed) <- RandomValues.atomicTypes.zipWithIndex; direction <- Seq(Ascending, Descending)) {
      check(new Random(seed), Seq(dataType, IntegerType), () => direction)
    }

  @Test def randomSchemas(): Unit = (1 to 100).foreach(checkRandomSchema)

  @Tag("slow") @Test def manyRandomSchemas(): Unit = (101 to 3000).foreach(checkRandomSchema)

  @Test def smallIntegersFitThePrefix(): Unit = {
    val column = AttributeReference("k", LongType)()
    val encoder = new KeyEncoder(KeyOrder.bind(Seq(SortOrder(column, Ascending)), Seq(column)))
    val toRow = UnsafeProjection.create(Array[DataType](LongType))
    val values = Seq(0L, -1L, 255L, 256L, -257L, (1L << 56) - 1, Long.MinValue)
    assertEquals(Seq(1, 1, 2, 3, 3, 8, 9), values.map(value => encoder.encode(toRow(InternalRow(value))).length))
  }

  @Test def typesWithNoKnownOrderAreRefused(): Unit =
    for (dataType <- Seq(CalendarIntervalType, MapType(IntegerType, IntegerType))) {
      assertEquals(None, ValueEncoder.of(dataType))
      assertEquals(None, ValueEncoder.of(ArrayType(new StructType().add("a", LongType).add("b", dataType))))
    }

  @Test def computedKeysNeedToBeDeterministicAndPartitionedOn(): Unit = {
    val column = AttributeReference("k", LongType)()
    def canEncode(value: Expression, partitionedOn: Expression) =
      KeyOrder.canEncode(Seq(SortOrder(value, Ascending)), HashPartitioning(Seq(partitionedOn), 2))
    val random = Rand(1L)
    assertTrue(KeyOrder.canEncode(Seq(SortOrder(column, Ascending)), SinglePartition))
    assertTrue(canEncode(Abs(column), Abs(column)))
    assertFalse(canEncode(Abs(column), column))
    assertFalse(canEncode(random, random))
  }

  private def checkRandomSchema(seed: Int): Unit = {
    val random = new Random(seed)
    val types = Seq.fill(1 + random.nextInt(3))(RandomValues.dataType(random, depth = 2))
    check(random, types, () => if (random.nextBoolean()) Ascending else Descending)
  }

  private def check(random: Random, types: Seq[DataType], direction: () => SortDirection): Unit = {
    val columns = types.map(AttributeReference("c", _)())
    val order = columns.map(SortOrder(_, direction(), if (random.nextBoolean()) NullsFirst else NullsLast, Nil))
    val ordering = GenerateOrdering.generate(order, columns)
    val encoder = new KeyEncoder(KeyOrder.bind(order, columns))
    val toRow = UnsafeProjection.create(types.toArray)

    val values = Seq.fill(Rows)(InternalRow.fromSeq(types.map(RandomValues.value(random, _))))
    val rows = values.map(toRow(_).copy())
    val keys = rows.map { row =>
      val key = encoder.encode(row)
      Arrays.copyOf(key.bytes, key.length)
    }
    for (one <- rows.indices; other <- rows.indices) {
      val message: java.util.function.Supplier[String] = () => s"$types, $order: ${values(one)} and ${values(other)}"
      val actual = Arrays.compareUnsigned(keys(one), keys(other))
      assertEquals(Integer.signum(ordering.compare(rows(one), rows(other))), Integer.signum(actual), message)
      assertFalse(actual != 0 && keys(other).startsWith(keys(one)), message)
    }
  }
}
