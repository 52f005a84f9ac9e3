package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.catalyst.expressions.{DynamicPruningExpression, Expression, Literal}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreePattern.DYNAMIC_PRUNING_EXPRESSION
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec

/**
 * Keeps dynamic partition pruning for Shuttle's joins. Spark would look for a broadcast exchange to take the keys from,
 * find none, and prune nothing. The subquery put here has the join's own exchange, so the two run as one stage.
 */
private[shuttle] object PlanPruning extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = {
    lazy val ourKeys = plan.flatMap {
      case pending: PendingJoinExec => List(pending.buildKeys)
      case node => Choice.of(node).map(_.buildKeys).toList
    }
    // Without reuse the side would run twice, and the scan could be pruned by other keys than the join's.
    def isOurs(subquery: SubqueryAdaptiveBroadcastExec) =
      conf.exchangeReuseEnabled && ourKeys.exists(_.corresponds(subquery.buildKeys)(_.semanticEquals(_)))

    rewritePruning(plan) { filter =>
      filter.plan match {
        case subquery: SubqueryAdaptiveBroadcastExec
            if isOurs(subquery) && Estimates.isRepeatable(subquery.buildPlan) =>
          filter.withNewPlan(fromExchange(subquery))
        case _ => filter
      }
    }
  }

  /** Runs a stage's pruning subqueries, and drops the filters that have too many keys for the driver. */
  def dropUnbounded(stage: SparkPlan): SparkPlan =
    rewritePruning(stage)(filter => if (isUnbounded(filter.plan)) Literal.TrueLiteral else filter)

  private def isUnbounded(subquery: SparkPlan): Boolean = subquery match {
    case reused: ReusedSubqueryExec => isUnbounded(reused.child)
    case keys: PruningKeysExec => keys.distinctKeys.isEmpty
    case _ => false
  }

  private def fromExchange(subquery: SubqueryAdaptiveBroadcastExec): PruningKeysExec = {
    val adaptive = subquery.child.asInstanceOf[AdaptiveSparkPlanExec]
    val rows = BuildRows(subquery.buildKeys, adaptive.inputPlan.logicalLink.get)
    val exchange = rows.exchangeOver(adaptive.inputPlan)
    exchange.setLogicalLink(rows)
    PruningKeysExec(subquery.name, BroadcastShim.pruningKeys(subquery), adaptive.copy(inputPlan = exchange))
  }

  private def rewritePruning(plan: SparkPlan)(rewrite: InSubqueryExec => Expression): SparkPlan =
    plan.transformAllExpressionsWithPruning(_.containsPattern(DYNAMIC_PRUNING_EXPRESSION)) {
      case pruning: DynamicPruningExpression =>
        pruning.mapChildren {
          case filter: InSubqueryExec => rewrite(filter)
          case other => other
        }
    }
}
