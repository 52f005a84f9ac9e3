package org.apache.spark.shuffle.shuttle.exchange

import org.apache.spark.sql.catalyst.expressions.{Attribute, PlanExpression}
import org.apache.spark.sql.catalyst.plans.logical.{Filter, LogicalPlan, Project}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation}
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat

/** Spark samples an exchange's input by running all of it. From files with columns, the keys alone can be read. */
private[exchange] object KeyScan {
  private val ColumnFormats: Set[Class[_]] = Set(classOf[ParquetFileFormat], classOf[OrcFileFormat])

  /** A plan for some of the input's columns. None unless the input is such files, at most filtered and projected. */
  def of(input: SparkPlan, columns: Seq[Attribute]): Option[SparkPlan] =
    input
      .flatMap(_.logicalLink)
      .headOption
      .filter(logical => logical.output.map(_.exprId) == input.output.map(_.exprId) && isPlainScan(logical))
      .filter(_ => input.collectLeaves().size == 1 && columns.nonEmpty && columns.size < input.output.size)
      .map(logical => input.session.sessionState.executePlan(Project(columns, logical)).executedPlan)

  private def isPlainScan(plan: LogicalPlan): Boolean = plan match {
    case table: LogicalRelation =>
      table.relation match {
        case files: HadoopFsRelation => ColumnFormats(files.fileFormat.getClass) && !table.isStreaming
        case _ => false
      }
    case _: Project | _: Filter =>
      plan.expressions.forall(value => value.deterministic && !value.exists(_.isInstanceOf[PlanExpression[_]])) &&
      plan.children.forall(isPlainScan)
    case _ => false
  }
}
