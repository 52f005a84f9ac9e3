package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, AttributeMap, SortOrder}
import org.apache.spark.sql.execution.{ProjectExec, SortExec, SparkPlan}

/**
 * A sort, as far down the plan as it can go.
 *
 * @param order the sort's order, in the columns of `input`
 * @param above puts back the nodes that the sort has passed on its way down
 */
private[shuttle] final case class SortSite(order: Seq[SortOrder], input: SparkPlan, above: SparkPlan => SparkPlan) {
  def keyOrder: KeyOrder = KeyOrder.bind(order, input.output)
}

private[shuttle] object SortSite {

  /** None if this sort of the plan must stay Spark's, whatever is under it. */
  def of(sort: SortExec, plan: SparkPlan): Option[SortSite] =
    if (isExact(sort.sortOrder) || !plan.exists(matchesInexactKeys)) {
      Some(lower(SortSite(sort.sortOrder, sort.child, identity)))
    } else {
      None
    }

  /** A join steps through its inputs by Spark's comparison, and would miss rows that came in any other order. */
  private def matchesInexactKeys(node: SparkPlan): Boolean =
    node.children.size > 1 && !node.requiredChildOrdering.forall(isExact)

  private def isExact(order: Seq[SortOrder]): Boolean = order.forall(part => ValueEncoder.isExact(part.dataType))

  /** Passes projections that hand on or rename the keys' columns, and that give the same rows in any order. */
  private def lower(site: SortSite): SortSite = site.input match {
    case project: ProjectExec if project.projectList.forall(_.deterministic) =>
      val sources = sourceColumns(project)
      if (site.order.forall(_.child.references.forall(sources.contains))) {
        val order = site.order.map { part =>
          val value = part.child.transformUp { case column: Attribute => sources(column) }
          SortOrder(value, part.direction, part.nullOrdering, Nil)
        }
        lower(SortSite(order, project.child, sorted => site.above(project.withNewChildren(Seq(sorted)))))
      } else {
        site
      }
    case _ => site
  }

  private def sourceColumns(project: ProjectExec): AttributeMap[Attribute] = AttributeMap(project.projectList.collect {
    case column: Attribute => column -> column
    case alias @ Alias(column: Attribute, _) => alias.toAttribute -> column
  })
}
