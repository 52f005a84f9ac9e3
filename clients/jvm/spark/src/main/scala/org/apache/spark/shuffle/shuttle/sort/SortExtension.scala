package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}

/** The class that the driver's plugin adds to `spark.sql.extensions`. */
class SortExtension extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    extensions.injectQueryStagePrepRule(_ => TagExchanges)
    // Nothing here is columnar, but no other hook sees a stage together with its exchange.
    extensions.injectColumnar { _ =>
      new ColumnarRule {
        override def preColumnarTransitions: Rule[SparkPlan] = MoveSorts
      }
    }
  }
}
