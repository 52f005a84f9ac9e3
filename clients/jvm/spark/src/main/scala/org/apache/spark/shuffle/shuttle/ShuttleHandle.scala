package org.apache.spark.shuffle.shuttle

import java.util.{ArrayList, Collections}

import io.shuttle.Shuffle
import io.shuttle.protocol.Token
import io.shuttle.transport.Patience
import org.apache.spark.{ShuffleDependency, TaskContext}
import org.apache.spark.shuffle.BaseShuffleHandle
import org.apache.spark.shuffle.shuttle.sort.KeyOrder
import org.apache.spark.storage.BlockManagerId

/** Travels in each stage's tasks. It is the token's only way to the executors: settings would show it in the UI. */
private[shuttle] final class ShuttleHandle[K, V, C](dependency: ShuffleDependency[K, V, C], val placement: Placement)
    extends BaseShuffleHandle[K, V, C](placement.shuffleId, dependency) {

  /** The order of the records' keys, if they have any. */
  val order: Option[KeyOrder] = KeyedInputRDD.orderOf(dependency)

  def patience(context: TaskContext): Patience =
    new Patience(placement.settings.timeout, () => context.killTaskIfInterrupted())
}

/** Where one of Spark's shuffles is in Shuttle. */
private[shuttle] final class Placement(val shuffleId: Int, token: Token, val settings: Settings) extends Serializable {

  /**
   * Spark may remove a shuffle's data and later write it again under the same id, but a number that the workers have
   * dropped is dead. So a removal gives the shuffle a new number, which the stages submitted later carry.
   */
  @volatile var number: Long = shuffleId.toLong

  /** The list starts at another worker for each shuffle, or every shuffle of one partition would load the first. */
  def shuffle: Shuffle = {
    val workers = new ArrayList(settings.workers)
    Collections.rotate(workers, -(shuffleId % workers.size))
    new Shuffle(token, number, workers)
  }

  /**
   * What Spark takes for the executor and host of all this shuffle's map outputs. No real executor's loss touches them,
   * and one fetch failure has Spark forget exactly these.
   */
  def location: BlockManagerId = BlockManagerId(s"shuttle-$shuffleId", s"shuttle-$shuffleId.invalid", 1)
}
