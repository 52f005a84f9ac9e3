package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.{HashPartitioning, Partitioning, RangePartitioning}

/** One part of a key. Its value is bound to ordinals, so it means the same to every user of an exchange. */
private[shuttle] final case class KeyColumn(value: Expression, ascending: Boolean, nullsFirst: Boolean) {
  def sameAs(other: KeyColumn): Boolean =
    ascending == other.ascending && nullsFirst == other.nullsFirst && value.semanticEquals(other.value)

  override def toString: String =
    s"$value ${if (ascending) "ASC" else "DESC"} NULLS ${if (nullsFirst) "FIRST" else "LAST"}"
}

/** The order of a shuffle's keys. */
private[shuttle] final case class KeyOrder(columns: Seq[KeyColumn]) {

  /** Whether rows in this order are in the other too. */
  def satisfies(other: KeyOrder): Boolean = columns.take(other.columns.size).corresponds(other.columns)(_.sameAs(_))

  /** Whether rows with these columns have what the keys are made from. */
  def fits(input: Seq[Attribute]): Boolean = !columns.exists(_.value.exists {
    case reference: BoundReference => !input.lift(reference.ordinal).exists(_.dataType == reference.dataType)
    case _ => false
  })

  override def toString: String = columns.mkString("[", ", ", "]")
}

private[shuttle] object KeyOrder {

  def bind(order: Seq[SortOrder], input: Seq[Attribute]): KeyOrder = {
    // Two users of one exchange can disagree on which columns may be null.
    val nullable: AttributeSeq = input.map(_.withNullability(true))
    KeyOrder(order.toList.map { part =>
      val value = BindReferences.bindReference(part.child, nullable)
      KeyColumn(value, part.direction == Ascending, part.nullOrdering == NullsFirst)
    })
  }

  /** Whether the maps of an exchange can make keys for this order, with no effect on the query but its speed. */
  def canEncode(order: Seq[SortOrder], partitioning: Partitioning): Boolean =
    order.nonEmpty && order.map(_.child).forall { value =>
      ValueEncoder.of(value.dataType).nonEmpty && (isColumn(value) || isComputedAnyway(value, partitioning))
    }

  private def isColumn(value: Expression): Boolean = value match {
    case _: Attribute => true
    case field: GetStructField => isColumn(field.child)
    case _ => false
  }

  /**
   * A sort computes its later keys only to break ties, and may never run at all. A key that can fail must not be
   * computed for more rows than on stock Spark, so it has to be one that the maps compute to partition each row.
   */
  private def isComputedAnyway(value: Expression, partitioning: Partitioning): Boolean = {
    val computed = partitioning match {
      case hash: HashPartitioning => hash.expressions
      case range: RangePartitioning => range.ordering.map(_.child)
      case _ => Nil
    }
    value.deterministic && !value.exists(_.isInstanceOf[PlanExpression[_]]) && computed.exists(_.semanticEquals(value))
  }
}
