package org.apache.spark.shuffle.shuttle.broadcast

import java.util.concurrent.TimeUnit
import java.util.concurrent.locks.ReentrantLock

import scala.collection.mutable
import scala.ref.WeakReference

import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.storage.{BroadcastBlockId, StorageLevel}
import org.apache.spark.util.KnownSizeEstimation

/** @param attempts the map attempts whose rows it has */
private[shuttle] final case class BuiltRelation(relation: AnyRef, shape: Shape.Value, attempts: Set[Long])

/**
 * An executor's one copy of a relation. It is a block in Spark's memory store, put there at its full size before it is
 * built. So Spark makes room for it, counts it as storage, and may evict it while no task has it locked.
 */
private[shuttle] final class SharedRelation private (broadcastId: Long, override val estimatedSize: Long)
    extends KnownSizeEstimation {
  private val CancelCheckMillis = 100L

  private val block = BroadcastBlockId(broadcastId, "relation")

  private val building = new ReentrantLock
  private var built: Option[BuiltRelation] = None
  private val checkedFor = mutable.Set.empty[(Int, Int)]

  /** If running tasks hold the memory, the relation is built all the same, and a later task gets it counted. */
  private def lockInStore(context: TaskContext): Unit = synchronized {
    val blocks = SparkEnv.get.blockManager
    def lock() = blocks.getLocalValues(block).nonEmpty
    if (lock() || (blocks.putSingle(block, this, StorageLevel.MEMORY_ONLY) && lock())) {
      // Given the context, Spark would find the task complete, log a warning and keep the lock.
      context.addTaskCompletionListener[Unit](_ => blocks.releaseLock(block))
    }
  }

  /** One task builds while the others wait. If it fails or is killed, it leaves nothing, and the next starts afresh. */
  private def get(source: RelationSource, context: TaskContext): BuiltRelation = {
    while (!building.tryLock(CancelCheckMillis, TimeUnit.MILLISECONDS)) {
      context.killTaskIfInterrupted()
    }
    try {
      // A side that has run again may have other rows. Its readers are then in a new attempt of their stage.
      val stageAttempt = (context.stageId(), context.stageAttemptNumber())
      if (!checkedFor(stageAttempt)) {
        val attempts = source.attempts()
        if (!built.exists(_.attempts == attempts)) {
          built = None
          checkedFor.clear()
          val (relation, shape) = Shape.build(source, context)
          built = Some(BuiltRelation(relation, shape, attempts))
        }
        checkedFor += stageAttempt
      }
      built.get
    } finally building.unlock()
  }
}

private[shuttle] object SharedRelation {

  /** Weak, so that only the memory store and running tasks keep a relation. Each context numbers broadcasts anew. */
  private val byContext = mutable.WeakHashMap.empty[SparkEnv, mutable.Map[Long, WeakReference[SharedRelation]]]

  def get(source: RelationSource, context: TaskContext): BuiltRelation = {
    val shared = find(source)
    // The listener keeps it for the other tasks, even when the store has no room.
    context.addTaskCompletionListener[Unit](_ => java.lang.ref.Reference.reachabilityFence(shared))
    shared.lockInStore(context)
    shared.get(source, context)
  }

  private def find(source: RelationSource): SharedRelation = synchronized {
    val known = byContext.getOrElseUpdate(SparkEnv.get, mutable.Map.empty)
    known.get(source.broadcastId).flatMap(_.get).getOrElse {
      known --= known.collect { case (id, reference) if reference.get.isEmpty => id }
      val shared = new SharedRelation(source.broadcastId, source.footprint.bytes)
      known(source.broadcastId) = WeakReference(shared)
      shared
    }
  }
}
