package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.shuffle.shuttle.Settings
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.{SortExec, SparkPlan}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec

/**
 * Notes on each exchange the order of the sort above it, and leaves the plan as it is. Adaptive execution cuts
 * the two into different stages, so this is the last time that they are seen together.
 */
private[shuttle] object TagExchanges extends Rule[SparkPlan] {
  val Order: TreeNodeTag[KeyOrder] = TreeNodeTag[KeyOrder]("shuttle.order")

  /** A mistyped setting fails only plans that it bears on, so that a SET can still mend it. */
  def appliesTo(plan: SparkPlan): Boolean =
    plan.exists(node => node.isInstanceOf[SortExec] || node.isInstanceOf[ShuffleExchangeExec]) &&
      Settings.sortEnabled(Option(conf.getConfString(Settings.SortKey, null)))

  override def apply(plan: SparkPlan): SparkPlan = {
    val wanted = if (appliesTo(plan)) wantedOrders(plan) else Nil
    if (wanted.nonEmpty) {
      plan.foreach {
        case exchange: ShuffleExchangeExec => bestOrder(exchange, wanted).foreach(exchange.setTagValue(Order, _))
        case _ =>
      }
    }
    plan
  }

  private def wantedOrders(plan: SparkPlan): Seq[(ShuffleExchangeExec, KeyOrder)] =
    plan.collect { case sort: SortExec => SortSite.of(sort, plan) }.collect {
      case Some(site @ SortSite(order, exchange: ShuffleExchangeExec, _))
          if KeyOrder.canEncode(order, exchange.outputPartitioning) =>
        (exchange, site.keyOrder)
    }

  /** Equal exchanges run once, as whichever comes first. So all get the one order that serves most of their sorts. */
  private def bestOrder(
      exchange: ShuffleExchangeExec,
      wanted: Seq[(ShuffleExchangeExec, KeyOrder)]
  ): Option[KeyOrder] = {
    val orders = wanted.collect { case (other, order) if runAsOne(exchange, other) => order }
    if (orders.isEmpty) None else Some(orders.maxBy(order => orders.count(order.satisfies)))
  }

  /** Comparing two whole plans is slow, so the cheap differences come first. */
  private def runAsOne(one: ShuffleExchangeExec, other: ShuffleExchangeExec): Boolean = {
    def outline(exchange: ShuffleExchangeExec) = (exchange.outputPartitioning.getClass.getName, exchange.output.size)
    (one eq other) || (conf.exchangeReuseEnabled && outline(one) == outline(other) && one.sameResult(other))
  }
}
