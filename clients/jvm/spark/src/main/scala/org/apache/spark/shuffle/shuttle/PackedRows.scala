package org.apache.spark.shuffle.shuttle

import java.lang.{Long => JavaLong}
import java.nio.ByteOrder
import java.util.Arrays

import io.shuttle.ShuttleException
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/**
 * The form in which an UnsafeRow travels. A row starts with a word of 8 bytes for each field and for each 64 null bits,
 * and most of those bytes are zero. LZ4 spends a match on each gap, so dropping them first is cheaper, and leaves
 * less for everything after it to move.
 *
 * {{{
 * | size of each word, 4 bits each | each word without its high zero bytes | the rest of the row, unchanged |
 * }}}
 */
private[shuttle] object PackedRows {
  final val WordBytes = 8

  /** Words are moved whole, two at a time, so a step may touch this many bytes past the last one that counts. */
  final val SlackBytes = 32

  private final val MaxLoopBytes = 64
  private val BigEndian = ByteOrder.nativeOrder == ByteOrder.BIG_ENDIAN

  def words(fields: Int): Int = UnsafeRow.calculateBitSetWidthInBytes(fields) / WordBytes + fields

  def address(offset: Int): Long = Platform.BYTE_ARRAY_OFFSET.toLong + offset

  def littleEndian(word: Long): Long = if (BigEndian) JavaLong.reverseBytes(word) else word

  /** A call to the JVM's copy costs more than a few words do. */
  def copy(source: AnyRef, from: Long, target: Array[Byte], offset: Int, bytes: Int): Unit =
    if (bytes > MaxLoopBytes || bytes % WordBytes != 0) {
      Platform.copyMemory(source, from, target, address(offset), bytes.toLong)
    } else {
      var done = 0
      while (done < bytes) {
        Platform.putLong(target, address(offset + done), Platform.getLong(source, from + done))
        done += WordBytes
      }
    }
}

/** Packs a row in two steps, since its size must be known before there is a place for it. */
private[shuttle] final class RowPacker(fields: Int) {
  import PackedRows._

  private val wordCount = words(fields)
  private val sizeBytes = (wordCount + 1) / 2
  private val head = new Array[Byte](sizeBytes + wordCount * WordBytes + SlackBytes)
  private var headBytes = 0

  /** Returns the packed size. */
  def prepare(row: UnsafeRow): Int = {
    if (restBytes(row) < 0) {
      throw new IllegalArgumentException(s"A row of ${row.getSizeInBytes} bytes cannot have $fields fields")
    }
    val base = row.getBaseObject
    var end = sizeBytes
    var index = 0
    while (index < wordCount) {
      val at = row.getBaseOffset + index * WordBytes
      val first = put(Platform.getLong(base, at), end)
      val second = if (index + 1 < wordCount) put(Platform.getLong(base, at + WordBytes), end + first) else 0
      head(index >> 1) = (first | second << 4).toByte
      end += first + second
      index += 2
    }
    headBytes = end
    Math.addExact(end, restBytes(row))
  }

  /** Writes the row that was last prepared. The target must have room for it. */
  def write(row: UnsafeRow, target: Array[Byte], offset: Int): Unit = {
    System.arraycopy(head, 0, target, offset, headBytes)
    copy(row.getBaseObject, row.getBaseOffset + wordCount * WordBytes, target, offset + headBytes, restBytes(row))
  }

  private def restBytes(row: UnsafeRow): Int = row.getSizeInBytes - wordCount * WordBytes

  private def put(word: Long, offset: Int): Int = {
    Platform.putLong(head, address(offset), littleEndian(word))
    (JavaLong.SIZE + 7 - JavaLong.numberOfLeadingZeros(word)) >> 3
  }
}

/** Unpacks each row into the same UnsafeRow, which owns its bytes. */
private[shuttle] final class RowUnpacker(fields: Int) {
  import PackedRows._

  // A larger array is for one row only, so that one huge row does not hold its memory to the end of the task.
  private final val MaxReusedBytes = 4 << 20

  val row: UnsafeRow = new UnsafeRow(fields)

  private val wordCount = words(fields)
  private val sizeBytes = (wordCount + 1) / 2
  private val fixedBytes = wordCount * WordBytes
  private val masks = Array.tabulate(16)(size => if (size >= WordBytes) -1L else (1L << 8 * size) - 1)
  private var bytes = new Array[Byte](fixedBytes + SlackBytes)

  /** The range must be inside the source. What is in it is not trusted. */
  def unpack(source: Array[Byte], offset: Int, length: Int): Unit = {
    makeRoom(length)
    val headBytes = if (source.length - offset - length >= SlackBytes) {
      unpackWords(source, offset, length)
    } else {
      val mostHeadBytes = math.min(length, sizeBytes + fixedBytes)
      unpackWords(Arrays.copyOfRange(source, offset, offset + mostHeadBytes + SlackBytes), 0, mostHeadBytes)
    }
    copy(source, address(offset + headBytes), bytes, fixedBytes, length - headBytes)
    row.pointTo(bytes, fixedBytes + length - headBytes)
  }

  /** Returns the number of bytes that they took. */
  private def unpackWords(source: Array[Byte], offset: Int, length: Int): Int = {
    var used = sizeBytes
    var index = 0
    while (index < sizeBytes && used <= length) {
      val first = source(offset + index) & 0xf
      val second = source(offset + index) >> 4 & 0xf
      val at = address(2 * WordBytes * index)
      Platform.putLong(bytes, at, get(source, offset + used, first))
      Platform.putLong(bytes, at + WordBytes, get(source, offset + used + first, second))
      used += first + second
      index += 1
    }
    if (used > length) {
      throw new ShuttleException(s"A record of the shuffle is too short for a row of $fields fields")
    }
    used
  }

  private def get(source: Array[Byte], offset: Int, size: Int): Long =
    littleEndian(Platform.getLong(source, address(offset))) & masks(size)

  private def makeRoom(length: Int): Unit = {
    val needed = Math.addExact(fixedBytes + WordBytes, length)
    if (needed > bytes.length || bytes.length > MaxReusedBytes) {
      bytes = new Array[Byte](if (needed > MaxReusedBytes / 2) needed else 2 * needed)
    }
  }
}
