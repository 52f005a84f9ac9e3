package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{SortExec, SparkPlan}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec

/**
 * Has tagged exchanges write keys, and replaces each sort whose exchange has keys for it. Under adaptive execution it
 * sees one stage at a time, once Spark has made all its choices for that stage. Otherwise it sees the whole plan.
 */
private[shuttle] object MoveSorts extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan =
    if (TagExchanges.appliesTo(plan)) {
      TagExchanges(plan).transformUp {
        case exchange: ShuffleExchangeExec => withKeys(exchange)
        case sort: SortExec => SortSite.of(sort, plan).flatMap(merged).getOrElse(sort)
      }
    } else {
      plan
    }

  private def withKeys(exchange: ShuffleExchangeExec): SparkPlan =
    exchange.getTagValue(TagExchanges.Order) match {
      case Some(order) if order.fits(exchange.output) && keysOf(exchange).isEmpty =>
        exchange.withNewChildren(Seq(SortKeysExec(order, exchange.child)))
      case _ => exchange
    }

  private def merged(site: SortSite): Option[SparkPlan] =
    for (exchange <- Exchanges.readBy(site.input); keys <- keysOf(exchange) if keys.satisfies(site.keyOrder))
      yield site.above(MergingReadExec(site.order, site.input))

  private def keysOf(exchange: ShuffleExchangeExec): Option[KeyOrder] = exchange.child match {
    case keys: SortKeysExec => Some(keys.order)
    case _ => None
  }
}
