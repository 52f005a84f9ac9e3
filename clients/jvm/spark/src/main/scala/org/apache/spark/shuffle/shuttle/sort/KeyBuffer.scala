package org.apache.spark.shuffle.shuttle.sort

import java.lang.{Long => JavaLong}
import java.nio.ByteBuffer
import java.util.Arrays

import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.array.ByteArrayMethods.MAX_ROUNDED_ARRAY_LENGTH

/**
 * Builds one key after another in a reused array. What each method writes compares, as unsigned bytes, like the value
 * that it was given, and is never the start of what it writes for another value.
 */
private[shuttle] final class KeyBuffer {
  import KeyBuffer._

  private var array = new Array[Byte](FirstBytes)
  private var bigEndian = ByteBuffer.wrap(array)
  private var used = 0

  def bytes: Array[Byte] = array

  def length: Int = used

  def toArray: Array[Byte] = Arrays.copyOf(array, used)

  def clear(): Unit = {
    used = 0
    if (array.length > MaxKeptBytes) {
      replaceArray(new Array[Byte](FirstBytes))
    }
  }

  def writeByte(byte: Int): Unit = {
    makeRoom(1)
    array(used) = byte.toByte
    used += 1
  }

  /** A byte for sign and size, then only the bytes that count. Most keys then fit the prefix that sorters cache. */
  def writeInteger(value: Long): Unit = {
    val size = (JavaLong.SIZE + 7 - JavaLong.numberOfLeadingZeros(value ^ (value >> 63))) / 8
    makeRoom(1L + JavaLong.BYTES)
    array(used) = signAndSize(value < 0, size).toByte
    bigEndian.putLong(used + 1, value << (JavaLong.SIZE - 8 * size))
    used += 1 + size
  }

  /** For a big-endian two's complement number in as few bytes as hold it, which are 16 at most. */
  def writeBigInteger(base: AnyRef, offset: Long, size: Int): Unit = {
    writeByte(signAndSize(Platform.getByte(base, offset) < 0, size))
    makeRoom(size.toLong)
    Platform.copyMemory(base, offset, array, Platform.BYTE_ARRAY_OFFSET.toLong + used, size.toLong)
    used += size
  }

  /** Ends with 0. So that nothing else is as low, 0 becomes 1 1, and 1 becomes 1 2. */
  def writeString(base: AnyRef, offset: Long, size: Int): Unit = {
    writeByte(Middle)
    makeRoom(size.toLong)
    var done = copyPlainWords(base, offset, size)
    while (done < size) {
      val byte = Platform.getByte(base, offset + done) & 0xff
      if (byte <= Escape) {
        writeByte(Escape)
        writeByte(byte + 1)
      } else {
        writeByte(byte)
      }
      done += 1
    }
    writeByte(0)
  }

  /** Reverses the order of all that was written from this length on. */
  def invertFrom(start: Int): Unit = {
    var index = start
    while (index < used) {
      array(index) = (~array(index)).toByte
      index += 1
    }
  }

  /** Copies eight bytes at a time for as long as none needs an escape, and returns how many it copied. */
  private def copyPlainWords(base: AnyRef, offset: Long, size: Int): Int = {
    var done = 0
    while (size - done >= JavaLong.BYTES && !needsEscape(Platform.getLong(base, offset + done))) {
      Platform.putLong(array, Platform.BYTE_ARRAY_OFFSET.toLong + used + done, Platform.getLong(base, offset + done))
      done += JavaLong.BYTES
    }
    used += done
    done
  }

  private def makeRoom(count: Long): Unit = if (count > array.length - used) grow(used + count)

  private def grow(needed: Long): Unit = {
    require(needed <= MAX_ROUNDED_ARRAY_LENGTH, s"A sort key of $needed bytes is too large for Shuttle")
    val capacity = math.min(math.max(needed, 2L * array.length), MAX_ROUNDED_ARRAY_LENGTH.toLong)
    replaceArray(Arrays.copyOf(array, capacity.toInt))
  }

  private def replaceArray(replacement: Array[Byte]): Unit = {
    array = replacement
    bigEndian = ByteBuffer.wrap(replacement)
  }
}

private[shuttle] object KeyBuffer {

  /** Every value starts within 17 of this byte, inverted or not. That leaves both ends free for nulls. */
  final val Middle = 0x80

  private final val Escape = 1
  private final val FirstBytes = 64
  private final val MaxKeptBytes = 4 << 20

  private def signAndSize(negative: Boolean, size: Int): Int = if (negative) Middle - 1 - size else Middle + size

  /** Taking 2 from each byte sets a top bit that was clear only if some byte is 0 or 1. */
  private def needsEscape(word: Long): Boolean = ((word - 0x0202020202020202L) & ~word & 0x8080808080808080L) != 0
}
