package org.apache.spark.shuffle.shuttle

import java.nio.{ByteBuffer, ByteOrder}

import scala.util.Random

import io.shuttle.ShuttleException
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.api.Test

class PackedRowsTest {
  private val random = new Random(1)

  @Test def rowsComeBackByteForByte(): Unit =
    for (fields <- (0 to 9) ++ Seq(63, 64, 65, 1000)) {
      val packer = new RowPacker(fields)
      val unpacker = new RowUnpacker(fields)
      for (_ <- 1 to 300) {
        val row = randomRow(fields)
        val size = packer.prepare(row)
        val offset = random.nextInt(9)
        val record = Array.fill[Byte](offset + size + random.nextInt(2) * random.nextInt(50))(-1)
        packer.write(row, record, offset)
        assertTrue((record.take(offset) ++ record.drop(offset + size)).forall(_ == -1), "it writes only its own bytes")
        unpacker.unpack(record, offset, size)
        assertEquals(row, unpacker.row)
      }
    }

  @Test def randomBytesGiveARowOfBoundedSizeOrAnError(): Unit = {
    val outcomes = for (fields <- 1 to 20; _ <- 1 to 1000) yield {
      val record = new Array[Byte](random.nextInt(200))
      random.nextBytes(record)
      val unpacker = new RowUnpacker(fields)
      try {
        unpacker.unpack(record, 0, record.length)
        val rest = unpacker.row.getSizeInBytes - 8 * PackedRows.words(fields)
        if (rest >= 0 && rest < record.length) "row" else s"a row with $rest more bytes"
      } catch {
        case _: ShuttleException => "error"
        case failure: AssertionError if failure.getMessage.contains("multiple of 8") => "refused by Spark"
      }
    }
    assertEquals(Set("row", "error", "refused by Spark"), outcomes.toSet)
  }

  @Test def rowTooShortForItsSchemaIsRefused(): Unit =
    assertThrows(classOf[IllegalArgumentException], () => new RowPacker(100).prepare(randomRow(1)))

  /** Its words have every size, and they are not all a valid row's, since packing must not care. */
  private def randomRow(fields: Int): UnsafeRow = {
    val words = PackedRows.words(fields) + random.nextInt(3) * random.nextInt(8)
    val bytes = ByteBuffer.allocate(8 * words).order(ByteOrder.nativeOrder)
    while (bytes.hasRemaining) {
      bytes.putLong(random.nextLong() >>> random.nextInt(33) >>> random.nextInt(33))
    }
    val row = new UnsafeRow(fields)
    row.pointTo(bytes.array, bytes.capacity)
    row
  }
}
