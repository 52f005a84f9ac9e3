package org.apache.spark.shuffle.shuttle.sort

import io.shuttle.testing.TestWorker
import org.junit.jupiter.api.Assertions.assertTrue

/** How much of the data two workers sort. */
sealed abstract class Share(sortingWorkers: Int, least: Double, most: Double) {
  def startWorkers(): Seq[TestWorker] =
    Seq.tabulate(2)(index => if (index < sortingWorkers) new TestWorker else TestWorker.withoutSorting())

  def check(sortedBytes: Long, rawBytes: Long): Unit = {
    val share = sortedBytes.toDouble / (sortedBytes + rawBytes)
    assertTrue(least <= share && share <= most, s"$sortedBytes bytes came sorted and $rawBytes raw")
  }
}

object Share {
  case object Nothing extends Share(0, 0, 0)
  case object Half extends Share(1, 0.3, 0.7)
  case object All extends Share(2, 1, 1)

  def named(name: String): Share = Seq(Nothing, Half, All).find(_.toString == name).get
}
