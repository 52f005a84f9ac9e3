package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{Cost, CostEvaluator}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike
import org.apache.spark.sql.execution.joins.ShuffledJoin
import org.apache.spark.sql.internal.SQLConf

/**
 * Adaptive execution takes a new plan only if it has no more shuffles than the last. A pending join has not yet said
 * whether it needs one, so then the counts mean nothing, and the plan that knows more wins. Spark always asks how the
 * new cost compares with the old.
 */
private[shuttle] final case class JoinCost(isPending: Boolean, forcedSkewJoins: Int, shuffles: Int) extends Cost {
  override def compare(old: Cost): Int = old match {
    case that: JoinCost if isPending || that.isPending => -1
    case that: JoinCost if forcedSkewJoins != that.forcedSkewJoins => that.forcedSkewJoins.compare(forcedSkewJoins)
    case that: JoinCost => shuffles.compare(that.shuffles)
    case _ => throw new IllegalArgumentException(s"$this cannot be compared with $old")
  }
}

/** The class that the driver's plugin names in `spark.sql.adaptive.customCostEvaluatorClass`. */
class JoinCostEvaluator extends CostEvaluator {
  private val forcesSkewJoins = SQLConf.get.getConf(SQLConf.ADAPTIVE_FORCE_OPTIMIZE_SKEWED_JOIN)

  override def evaluateCost(plan: SparkPlan): Cost = JoinCost(
    plan.exists(_.isInstanceOf[PendingJoinExec]),
    plan.collect { case join: ShuffledJoin if forcesSkewJoins && join.isSkewJoin => join }.size,
    plan.collect { case exchange: ShuffleExchangeLike => exchange }.size
  )
}
