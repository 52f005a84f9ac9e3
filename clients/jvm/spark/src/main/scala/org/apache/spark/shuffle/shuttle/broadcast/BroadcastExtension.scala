package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}

/** The class that the driver's plugin adds to `spark.sql.extensions`, before the sort's. */
class BroadcastExtension extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit =
    if (BroadcastShim.hasPostPlannerRules) {
      extensions.injectPlannerStrategy(_ => BuildRows.Strategy)
      extensions.injectQueryPostPlannerStrategyRule(_ => ChooseJoins)
      extensions.injectQueryStagePrepRule(_ => PlanPruning)
      extensions.injectColumnar { _ =>
        new ColumnarRule {
          override def preColumnarTransitions: Rule[SparkPlan] = FinishStage
        }
      }
    }
}
