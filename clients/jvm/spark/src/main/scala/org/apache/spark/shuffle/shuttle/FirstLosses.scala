package org.apache.spark.shuffle.shuttle

import java.util.{LinkedHashMap => JavaLinkedHashMap, Map => JavaMap}

/**
 * Has all the fetch failures of one attempt of a stage name the same shuffle.
 *
 * Earlier patches of Spark 3.5 decide on a rollback from the first failure alone, and yet run again all the shuffles
 * that the others name. If one of those is indeterminate, old and new output mix. Left unnamed, it fails the stage's next
 * attempt instead, and Spark rolls back then.
 */
private[shuttle] final class FirstLosses {
  // Far more than can be failing at once.
  private val MaxStages = 10000

  private val byStage = new JavaLinkedHashMap[(Int, Int), Loss] {
    override def removeEldestEntry(eldest: JavaMap.Entry[(Int, Int), Loss]): Boolean = size > MaxStages
  }

  def toName(loss: Loss): Loss = synchronized(byStage.computeIfAbsent((loss.stageId, loss.stageAttempt), _ => loss))
}
