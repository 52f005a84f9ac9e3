package org.apache.spark.shuffle.shuttle

import scala.collection.concurrent.TrieMap
import scala.ref.{ReferenceQueue, WeakReference}

import io.shuttle.lease.LeaseKeeper
import org.apache.spark.ShuffleDependency

/** The driver's list of shuffles. It holds them weakly, since Spark cleans a shuffle up only once it is garbage. */
private[shuttle] final class ShuffleRegistry(settings: Settings, leases: LeaseKeeper) {
  private type Dependency = ShuffleDependency[_, _, _]

  private val collected = new ReferenceQueue[Dependency]
  private val entries = TrieMap.empty[Int, Entry]

  // Guarded by this. Past all of Spark's ids, and issued in turn, so that the dropped numbers form few ranges.
  private var lastSpareNumber = Int.MaxValue.toLong

  private class Entry(dependency: Dependency, val placement: Placement)
      extends WeakReference[Dependency](dependency, collected)

  def register[K, V, C](shuffleId: Int, dependency: ShuffleDependency[K, V, C]): ShuttleHandle[K, V, C] = {
    forgetCollected()
    val placement = new Placement(shuffleId, settings, leases.place(shuffleId.toLong, settings.replicas))
    entries(shuffleId) = new Entry(dependency, placement)
    new ShuttleHandle(dependency, placement)
  }

  /** Frees the shuffle's data. The shuffle stays on the list for as long as a job could write it again. */
  def drop(shuffleId: Int): Unit = synchronized {
    for (entry <- entries.get(shuffleId)) {
      leases.drop(entry.placement.number)
      if (entry.get.isEmpty) {
        entries.remove(shuffleId)
      } else {
        lastSpareNumber += 1
        entry.placement.replaceBy(leases.place(lastSpareNumber, settings.replicas))
      }
    }
  }

  def live: List[(ShuffleDependency[_, _, _], Placement)] =
    entries.values.toList.flatMap(entry => entry.get.map(dependency => (dependency, entry.placement)))

  /** Spark never removes a shuffle that was planned and not run. Each would leave a gap in the dropped ranges. */
  private def forgetCollected(): Unit =
    Iterator.continually(collected.poll).takeWhile(_.nonEmpty).flatMap(_.toList).foreach { reference =>
      drop(reference.asInstanceOf[Entry].placement.shuffleId)
    }
}
