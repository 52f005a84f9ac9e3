package org.apache.spark.shuffle.shuttle

import io.shuttle.Shuffle
import io.shuttle.transport.Patience
import org.apache.spark.{ShuffleDependency, SparkEnv, TaskContext}
import org.apache.spark.shuffle.BaseShuffleHandle
import org.apache.spark.shuffle.shuttle.sort.KeyOrder
import org.apache.spark.storage.BlockManagerId

/**
 * Travels in each stage's tasks. It is the only way to the executors for the token and the directories on shared
 * storage: settings would show them in the UI.
 */
private[shuttle] final class ShuttleHandle[K, V, C](dependency: ShuffleDependency[K, V, C], val placement: Placement)
    extends BaseShuffleHandle[K, V, C](placement.shuffleId, dependency) {

  /** The order of the records' keys, if they have any. */
  val order: Option[KeyOrder] = KeyedInputRDD.orderOf(dependency)

  def patience(context: TaskContext): Patience =
    new Patience(placement.settings.timeout, () => context.killTaskIfInterrupted())
}

/**
 * Where one of Spark's shuffles is in Shuttle.
 *
 * Spark may remove a shuffle's data and later write it again under the same id, but a number that the workers have
 * dropped is dead. So a removal replaces `shuffle` by one with a new number, which the stages submitted later carry.
 */
private[shuttle] final class Placement(
    val shuffleId: Int,
    val settings: Settings,
    @volatile private var placed: Shuffle
) extends Serializable {

  /** The key is Spark's own, which Spark takes to the executors. It never travels in a task. */
  def shuffle: Shuffle =
    if (settings.encrypt) placed.encryptedWith(SparkEnv.get.securityManager.getIOEncryptionKey().get) else placed

  def replaceBy(fresh: Shuffle): Unit = placed = fresh

  def number: Long = placed.number

  def location: BlockManagerId = Placement.location(shuffleId)
}

private[shuttle] object Placement {

  /**
   * What Spark takes for the executor and host of all a shuffle's map outputs. No real executor's loss touches them,
   * and one fetch failure has Spark forget exactly these.
   */
  def location(shuffleId: Int): BlockManagerId = BlockManagerId(s"shuttle-$shuffleId", s"shuttle-$shuffleId.invalid", 1)
}
