package org.apache.spark.shuffle.shuttle

import org.apache.spark.serializer.Serializer
import org.apache.spark.sql.execution.metric.SQLMetric

/**
 * The fast path for Spark SQL, which goes round its serializer. A record is a 16-bit length and a row packed as in
 * `PackedRows`. A row too large for a batch is not worth a second copy, so it is `Unpacked`, a 32-bit length and the
 * row as it is. Lengths are in the machine's byte order, like rows. The key is only the partition's number, and is not
 * sent.
 *
 * @param dataSize the metric from which adaptive execution takes a stage's size
 */
private[shuttle] final class RowFormat(val fields: Int, val dataSize: Option[SQLMetric])

private[shuttle] object RowFormat {
  final val LengthBytes = 2
  final val Unpacked = 0xffff
  final val UnpackedHeaderBytes = 6

  // By name, so that an application with no Spark SQL on its class path never loads it.
  private val SerializerName = "org.apache.spark.sql.execution.UnsafeRowSerializer"

  /** None for any other serializer, and for a build of Spark whose serializer lacks the expected fields. */
  def of(serializer: Serializer): Option[RowFormat] =
    if (serializer.getClass.getName != SerializerName) {
      None
    } else {
      for (fields <- privateField(serializer, "numFields"); dataSize <- privateField(serializer, "dataSize"))
        yield new RowFormat(fields.asInstanceOf[Int], Option(dataSize.asInstanceOf[SQLMetric]))
    }

  private def privateField(owner: AnyRef, name: String): Option[AnyRef] =
    owner.getClass.getDeclaredFields.find(_.getName == name).map { field =>
      field.setAccessible(true)
      field.get(owner)
    }
}
