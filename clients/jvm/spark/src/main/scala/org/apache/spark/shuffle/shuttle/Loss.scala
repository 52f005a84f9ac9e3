package org.apache.spark.shuffle.shuttle

import org.apache.spark.shuffle.FetchFailedException

/** A stream that a stage could not read. The attempt and the map are `Unknown` if Spark has forgotten the output. */
private[shuttle] final case class Loss(
    stageId: Int,
    stageAttempt: Int,
    shuffleId: Int,
    attempt: Long,
    map: Int,
    partition: Int
) {

  /** A message has no class of ours, which Spark's RPC threads might not be able to load. */
  def toMessage: Array[Long] = productIterator.map(_.asInstanceOf[Number].longValue).toArray

  def toFetchFailure(cause: Throwable): FetchFailedException = {
    val location = if (map == Loss.Unknown) null else Placement.location(shuffleId)
    new FetchFailedException(location, shuffleId, attempt, map, partition, cause)
  }
}

private[shuttle] object Loss {
  final val Unknown = -1

  def fromMessage(message: AnyRef): Loss = message match {
    case Array(stageId: Long, stageAttempt: Long, shuffleId: Long, attempt: Long, map: Long, partition: Long) =>
      Loss(stageId.toInt, stageAttempt.toInt, shuffleId.toInt, attempt, map.toInt, partition.toInt)
    case _ => throw new IllegalArgumentException(s"Shuttle's plugin got a ${message.getClass.getName}")
  }
}
