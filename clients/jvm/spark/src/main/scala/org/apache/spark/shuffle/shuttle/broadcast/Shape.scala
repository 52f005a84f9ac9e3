package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, UnsafeProjection}
import org.apache.spark.sql.execution.joins.{
  EmptyHashedRelation,
  HashedRelationBroadcastMode,
  HashedRelationWithAllNullKeys
}
import org.apache.spark.sql.execution.shuttle.{DenseRelation, HashedRelations}
import org.apache.spark.sql.types.{DataType, DoubleType, LongType}

/** What Spark asks of a relation when it generates a join's code on the driver. The code is right for no other. */
private[shuttle] object Shape extends Enumeration {
  val Empty: Value = Value
  val NullKey: Value = Value
  val UniqueKeys: Value = Value
  val AnyKeys: Value = Value
  val DenseUniqueKeys: Value = Value
  val DenseAnyKeys: Value = Value

  private lazy val uniqueLongs = sample(LongType, 0L, copies = 1)
  private lazy val anyLongs = sample(LongType, 0L, copies = 2)
  private lazy val uniqueOthers = sample(DoubleType, 0.0, copies = 1)
  private lazy val anyOthers = sample(DoubleType, 0.0, copies = 2)

  /** Returns the relation and its shape. */
  def build(source: RelationSource, context: TaskContext): (AnyRef, Value) = {
    def tryBuild(layout: DenseLayout) = layout.tryBuild(source.mode, source.rows(context))
    source.denseLayout match {
      case Some(keySet) if keySet.room.isEmpty =>
        val relation = tryBuild(keySet).orElse(tryBuild(keySet.widenedTo(source.mode, source.rows(context))))
        withShape(relation.getOrElse(throw WorkerBroadcast.changed("its keys are now too far apart")))
      case layout => layout.flatMap(tryBuild).fold(buildSparks(source, context))(withShape)
    }
  }

  private def buildSparks(source: RelationSource, context: TaskContext): (AnyRef, Value) = {
    val relation = HashedRelations.build(source.mode, source.rows(context), source.footprint.sizeHint)
    if (relation eq EmptyHashedRelation) (relation, Empty)
    else if (relation eq HashedRelationWithAllNullKeys) (relation, NullKey)
    // A side that has run again may have outgrown its layout, and the generated code still names that class.
    else if (source.denseLayout.nonEmpty) withShape(new DenseRelation(relation))
    else (relation, if (relation.keyIsUnique) UniqueKeys else AnyKeys)
  }

  private def withShape(relation: DenseRelation): (AnyRef, Value) =
    (relation, if (relation.keyIsUnique) DenseUniqueKeys else DenseAnyKeys)

  def serves(promised: Value, actual: Value): Boolean =
    promised == actual || Seq(AnyKeys -> UniqueKeys, DenseAnyKeys -> DenseUniqueKeys).contains(promised -> actual)

  /** A relation of the same class and shape as the real one, with none of its rows. */
  def standIn(shape: Value, mode: HashedRelationBroadcastMode): AnyRef = (shape, Footprint.hasLongKey(mode.key)) match {
    case (Empty, _) => EmptyHashedRelation
    case (NullKey, _) => HashedRelationWithAllNullKeys
    case (DenseUniqueKeys, _) => new DenseRelation(uniqueLongs)
    case (DenseAnyKeys, _) => new DenseRelation(anyLongs)
    case (UniqueKeys, isLong) => if (isLong) uniqueLongs else uniqueOthers
    case (_, isLong) => if (isLong) anyLongs else anyOthers
  }

  private def sample(keyType: DataType, key: Any, copies: Int) = {
    val row: InternalRow = UnsafeProjection.create(Array(keyType)).apply(InternalRow(key))
    val mode = HashedRelationBroadcastMode(Seq(BoundReference(0, keyType, nullable = false)))
    HashedRelations.build(mode, Iterator.fill(copies)(row), copies.toLong)
  }
}
