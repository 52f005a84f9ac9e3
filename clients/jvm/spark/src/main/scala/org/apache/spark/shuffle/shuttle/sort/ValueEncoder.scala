package org.apache.spark.shuffle.shuttle.sort

import java.lang.{Double => JavaDouble, Float => JavaFloat}

import org.apache.spark.sql.catalyst.expressions.{SpecializedGetters, UnsafeArrayData, UnsafeRow}
import org.apache.spark.sql.catalyst.types._
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.types.UTF8String

/** Adds values of one type to a key, so that the bytes are in Spark's ascending order. */
private[shuttle] abstract class ValueEncoder {

  /** The data is an UnsafeRow or an UnsafeArrayData, and the value is not null. */
  def write(data: SpecializedGetters, ordinal: Int, key: KeyBuffer): Unit
}

private[shuttle] object ValueEncoder {
  // Inside a struct or an array a null is below every value, and the end of an array is below that.
  private final val EndOfArray = 0
  private final val InnerNull = 1

  /** None for a type whose order is not known here. */
  def of(dataType: DataType): Option[ValueEncoder] = dataType match {
    case user: UserDefinedType[_] => of(user.sqlType)
    case string: StringType if !SortShim.keysKeepGroups(string) => None
    case string: StringType => Some(SortShim.collationKey(string).fold[ValueEncoder](Bytes)(new Collated(_)))
    case BinaryType => Some(Bytes)
    // Unsafe data holds a small decimal as its unscaled value.
    case decimal: DecimalType => Some(if (decimal.precision <= Decimal.MAX_LONG_DIGITS) Longs else LargeDecimals)
    case array: ArrayType => of(array.elementType).map(new Arrays(_))
    case struct: StructType =>
      val fields = struct.fields.map(field => of(field.dataType))
      if (fields.contains(None)) None else Some(new Structs(fields.map(_.get)))
    case _ => ofPrimitive(PhysicalDataType(dataType))
  }

  /** False if Spark's comparison may put a few unequal values the other way round than their keys do. */
  def isExact(dataType: DataType): Boolean = dataType match {
    case user: UserDefinedType[_] => isExact(user.sqlType)
    case string: StringType => SortShim.keysKeepOrder(string)
    case array: ArrayType => isExact(array.elementType)
    case struct: StructType => struct.forall(field => isExact(field.dataType))
    case _ => true
  }

  /** Dates, times and intervals are ordered as the integers that hold them. */
  private def ofPrimitive(physical: PhysicalDataType): Option[ValueEncoder] = physical match {
    case PhysicalNullType => Some((_, _, key) => key.writeInteger(0))
    case PhysicalBooleanType => Some((data, at, key) => key.writeInteger(if (data.getBoolean(at)) 1L else 0L))
    case PhysicalByteType => Some((data, at, key) => key.writeInteger(data.getByte(at).toLong))
    case PhysicalShortType => Some((data, at, key) => key.writeInteger(data.getShort(at).toLong))
    case PhysicalIntegerType => Some((data, at, key) => key.writeInteger(data.getInt(at).toLong))
    case PhysicalLongType => Some(Longs)
    case PhysicalFloatType => Some((data, at, key) => key.writeInteger(rank(data.getFloat(at)).toLong))
    case PhysicalDoubleType => Some((data, at, key) => key.writeInteger(rank(data.getDouble(at))))
    case _ => None
  }

  /** Adding zero turns -0.0 into 0.0, and the conversion gives every NaN the same bits, above infinity's. */
  private def rank(value: Double): Long = {
    val bits = JavaDouble.doubleToLongBits(value + 0.0)
    if (bits < 0) bits ^ Long.MaxValue else bits
  }

  private def rank(value: Float): Int = {
    val bits = JavaFloat.floatToIntBits(value + 0.0f)
    if (bits < 0) bits ^ Int.MaxValue else bits
  }

  private object Longs extends ValueEncoder {
    override def write(data: SpecializedGetters, ordinal: Int, key: KeyBuffer): Unit =
      key.writeInteger(data.getLong(ordinal))
  }

  /** Reads the bytes where they lie, since Spark's getters make an object for each value. */
  private abstract class VariableWidth extends ValueEncoder {
    protected def writeBytes(base: AnyRef, offset: Long, size: Int, key: KeyBuffer): Unit

    final override def write(data: SpecializedGetters, ordinal: Int, key: KeyBuffer): Unit = {
      val offsetAndSize = data.getLong(ordinal)
      val offset = offsetAndSize >> 32
      val size = offsetAndSize.toInt
      data match {
        case row: UnsafeRow => writeBytes(row.getBaseObject, row.getBaseOffset + offset, size, key)
        case array: UnsafeArrayData => writeBytes(array.getBaseObject, array.getBaseOffset + offset, size, key)
        case _ => throw new IllegalArgumentException(s"A sort key cannot be read from a ${data.getClass.getName}")
      }
    }
  }

  private object Bytes extends VariableWidth {
    override protected def writeBytes(base: AnyRef, offset: Long, size: Int, key: KeyBuffer): Unit =
      key.writeString(base, offset, size)
  }

  private object LargeDecimals extends VariableWidth {
    override protected def writeBytes(base: AnyRef, offset: Long, size: Int, key: KeyBuffer): Unit =
      key.writeBigInteger(base, offset, size)
  }

  private final class Collated(collationKey: UTF8String => Array[Byte]) extends ValueEncoder {
    override def write(data: SpecializedGetters, ordinal: Int, key: KeyBuffer): Unit = {
      val bytes = collationKey(data.getUTF8String(ordinal))
      key.writeString(bytes, Platform.BYTE_ARRAY_OFFSET.toLong, bytes.length)
    }
  }

  private final class Structs(fields: Array[ValueEncoder]) extends ValueEncoder {
    override def write(data: SpecializedGetters, ordinal: Int, key: KeyBuffer): Unit = {
      val struct = data.getStruct(ordinal, fields.length)
      key.writeByte(KeyBuffer.Middle)
      fields.indices.foreach(index => writeMember(fields(index), struct, index, key))
    }
  }

  private final class Arrays(element: ValueEncoder) extends ValueEncoder {
    override def write(data: SpecializedGetters, ordinal: Int, key: KeyBuffer): Unit = {
      val array = data.getArray(ordinal)
      key.writeByte(KeyBuffer.Middle)
      (0 until array.numElements()).foreach(index => writeMember(element, array, index, key))
      key.writeByte(EndOfArray)
    }
  }

  private def writeMember(encoder: ValueEncoder, data: SpecializedGetters, ordinal: Int, key: KeyBuffer): Unit =
    if (data.isNullAt(ordinal)) key.writeByte(InnerNull) else encoder.write(data, ordinal, key)
}
