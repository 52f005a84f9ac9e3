package org.apache.spark.shuffle.shuttle.exchange

import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}

/** The class that the driver's plugin adds to `spark.sql.extensions`, after the sort's. */
class ExchangeExtension extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = extensions.injectColumnar { _ =>
    new ColumnarRule {
      override def preColumnarTransitions: Rule[SparkPlan] = TuneExchanges
    }
  }
}
