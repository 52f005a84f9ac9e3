package org.apache.spark.shuffle.shuttle.sort

import java.math.{BigDecimal, BigInteger}

import scala.util.Random

import org.apache.spark.SPARK_VERSION
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.types._
import org.apache.spark.sql.catalyst.util.GenericArrayData
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** Random types, and values in Spark's internal form that are often equal, nearly equal or at an edge. */
object RandomValues {
  private val Collations =
    Seq("UTF8_BINARY_RTRIM", "UTF8_LCASE", "UTF8_LCASE_RTRIM", "UNICODE", "UNICODE_CI_AI", "de_CI_RTRIM")

  private val OnlyInSpark4 =
    Collations.map("string collate " + _).filter(_ => SPARK_VERSION >= "4") ++
      Seq("time").filter(_ => SPARK_VERSION >= "4.1")

  val atomicTypes: Seq[DataType] = (Seq(
    "void, boolean, tinyint, smallint, int, bigint, float, double, string, binary, date, timestamp, timestamp_ntz",
    "interval year to month, interval day to second, decimal(5,2), decimal(18,0), decimal(19,4), decimal(38,10)"
  ).flatMap(_.split(", ")) ++ OnlyInSpark4).map(DataType.fromDDL) :+ new PointType

  private val Doubles =
    Seq(0.0, -0.0, 1.0, Double.MinPositiveValue, Double.MaxValue, Double.PositiveInfinity, Double.NaN)
  // With no sharp s, on which ICU contradicts itself. Queries of their own cover that.
  private val Letters = Seq("a", "A", "b", " ", "\u0000", "\u0001", "\u0002", "ä", "İ", "ς", "Σ", "\uffee", "😀")
  private val Bytes = Seq(0, 1, 2, 0x7f, 0x80, 0xfe, 0xff).map(_.toByte)

  def dataType(random: Random, depth: Int): DataType = random.nextInt(if (depth == 0) 1 else 4) match {
    case 1 => ArrayType(dataType(random, depth - 1))
    case 2 => StructType(Seq.tabulate(random.nextInt(4))(index => StructField(s"f$index", dataType(random, depth - 1))))
    case _ => pick(random, atomicTypes)
  }

  def value(random: Random, dataType: DataType): Any = dataType match {
    case _ if random.nextInt(8) == 0 => null
    case user: UserDefinedType[_] => value(random, user.sqlType)
    case array: ArrayType => new GenericArrayData(Array.fill[Any](random.nextInt(4))(value(random, array.elementType)))
    case struct: StructType => InternalRow.fromSeq(struct.map(field => value(random, field.dataType)))
    case decimal: DecimalType => decimalValue(random, decimal)
    case _: StringType => UTF8String.fromString(sequence(random, Letters).mkString)
    case BinaryType => sequence(random, Bytes).toArray
    case _ => primitive(random, PhysicalDataType(dataType))
  }

  private def primitive(random: Random, physical: PhysicalDataType): Any = physical match {
    case PhysicalBooleanType => random.nextBoolean()
    case PhysicalByteType => integer(random, 8).toByte
    case PhysicalShortType => integer(random, 16).toShort
    case PhysicalIntegerType => integer(random, 32).toInt
    case PhysicalLongType => integer(random, 64)
    case PhysicalFloatType => double(random).toFloat
    case PhysicalDoubleType => double(random)
    case _ => null
  }

  /** Half are next to a place where the number of bytes changes, or the type ends. */
  private def integer(random: Random, bits: Int): Long = {
    val edge = (1L << pick(random, Seq(0, bits - 1, 8 * random.nextInt(bits / 8)))) * pick(random, Seq(1, -1))
    if (random.nextBoolean()) edge + random.nextInt(3) - 1 else random.nextLong() >> random.nextInt(64)
  }

  private def double(random: Random): Double = random.nextInt(3) match {
    case 0 => pick(random, Doubles) * pick(random, Seq(1, -1))
    case 1 => java.lang.Double.longBitsToDouble(random.nextLong() | pick(random, Seq(0L, 0x7ff8L << 48)))
    case _ => random.nextGaussian()
  }

  private def decimalValue(random: Random, decimal: DecimalType): Decimal = {
    val edge = BigInteger.ONE.shiftLeft(random.nextInt(127)).add(BigInteger.valueOf(random.nextInt(3) - 1L))
    val size = if (random.nextBoolean()) edge else new BigInteger(random.nextInt(128), random.self)
    val unscaled = size.mod(BigInteger.TEN.pow(decimal.precision))
    val signed = if (random.nextBoolean()) unscaled else unscaled.negate()
    Decimal(new BigDecimal(signed, decimal.scale), decimal.precision, decimal.scale)
  }

  /** Some have a common start that is longer than a word. */
  private def sequence[T](random: Random, alphabet: Seq[T]): Seq[T] =
    Seq.fill(pick(random, Seq(0, 0, 7, 17)))(alphabet(2)) ++ Seq.fill(pick(random, Seq(0, 1, 1, 2, 9)))(
      pick(random, alphabet)
    )

  private def pick[T](random: Random, choices: Seq[T]): T = choices(random.nextInt(choices.size))
}

/** Only its SQL type matters here. */
final class PointType extends UserDefinedType[InternalRow] {
  override def sqlType: DataType = new StructType().add("x", IntegerType).add("y", ArrayType(DoubleType))

  override def serialize(point: InternalRow): Any = point

  override def deserialize(datum: Any): InternalRow = datum.asInstanceOf[InternalRow]

  override def userClass: Class[InternalRow] = classOf[InternalRow]
}
