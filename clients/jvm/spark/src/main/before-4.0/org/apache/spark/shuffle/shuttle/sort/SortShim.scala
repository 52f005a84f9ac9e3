package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.sql.types.StringType
import org.apache.spark.unsafe.types.UTF8String

/** What the sort needs that is particular to Spark 3.5. */
private[shuttle] object SortShim {

  /** This version has no collations. */
  def collationKey(string: StringType): Option[UTF8String => Array[Byte]] = None

  def keysKeepGroups(string: StringType): Boolean = true

  def keysKeepOrder(string: StringType): Boolean = true
}
