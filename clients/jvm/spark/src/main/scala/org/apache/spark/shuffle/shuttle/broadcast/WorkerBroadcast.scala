package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.{SparkException, TaskContext}
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.shuffle.shuttle.Settings

/** Its value is the real relation in a task, and a stand-in of the promised shape on the driver. */
private[shuttle] final class WorkerBroadcast(source: RelationSource, promised: Shape.Value)
    extends Broadcast[AnyRef](source.broadcastId) {

  // Tasks get a serialized copy even in local mode, and in a copy this is false.
  @transient private val isOriginal: Boolean = true

  override protected def getValue(): AnyRef =
    if (isOriginal) {
      Shape.standIn(promised, source.mode)
    } else {
      val built = SharedRelation.get(source, TaskContext.get())
      if (!Shape.serves(promised, built.shape)) {
        throw WorkerBroadcast.changed(s"$promised, then ${built.shape}")
      }
      built.relation
    }

  /** The `RelationLedger` frees the relation. */
  override protected def doUnpersist(blocking: Boolean): Unit = ()

  override protected def doDestroy(blocking: Boolean): Unit = ()
}

private[shuttle] object WorkerBroadcast {
  def changed(how: String): SparkException = new SparkException(
    s"The build side of a broadcast join was lost, and gave other rows when it ran again ($how). Run the query again. " +
      s"${Settings.ReplicasKey}=2 keeps such a side from being lost."
  )
}
