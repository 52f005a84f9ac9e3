package org.apache.spark.shuffle.shuttle

import java.nio.{ByteBuffer, ByteOrder}

import scala.util.Random

import io.shuttle.ShuttleException
import io.shuttle.testing.Fuzz
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.junit.jupiter.api.{Tag, Test}
import org.junit.jupiter.api.Assertions._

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

  @Tag("fuzz") @Test def randomBytesGiveARowOfBoundedSizeOrAnError(): Unit = {
    val fuzz = new Fuzz
    fuzz.run(20000, classOf[ShuttleException], () => unpackRandomBytes(fuzz.random))
  }

  private def unpackRandomBytes(source: java.util.Random): Unit = {
    val fields = 1 + source.nextInt(20)
    val record = new Array[Byte](source.nextInt(200))
    source.nextBytes(record)
    val unpacker = new RowUnpacker(fields)
    try unpacker.unpack(record, 0, record.length)
    catch {
      // Spark's own check, which is on only with assertions.
      case failure: AssertionError if failure.getMessage.contains("multiple of 8") =>
        throw new ShuttleException(failure.getMessage)
    }
    val rest = unpacker.row.getSizeInBytes - 8 * PackedRows.words(fields)
    assertTrue(rest >= 0 && rest < record.length, s"a row with $rest more bytes")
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
