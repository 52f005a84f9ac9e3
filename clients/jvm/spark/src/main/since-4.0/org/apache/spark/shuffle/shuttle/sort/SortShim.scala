package org.apache.spark.shuffle.shuttle.sort

import com.ibm.icu.text.RuleBasedCollator
import org.apache.spark.sql.catalyst.util.CollationFactory
import org.apache.spark.sql.types.StringType
import org.apache.spark.unsafe.types.UTF8String

/** What the sort needs that is particular to Spark 4. */
private[shuttle] object SortShim {

  /** Gives bytes that compare as the collation does. None if a string's own bytes do. */
  def collationKey(string: StringType): Option[UTF8String => Array[Byte]] = {
    val collation = CollationFactory.fetchCollation(string.collationId)
    if (collation.supportsBinaryOrdering) None else Some(collation.sortKeyFunction.apply(_))
  }

  /** Where case counts and accents do not, ICU gives "ss" and "ß" one key and yet compares them as different. */
  def keysKeepGroups(string: StringType): Boolean =
    CollationFactory.fetchCollation(string.collationId).getCollator match {
      case collator: RuleBasedCollator => !collator.isCaseLevel
      case _ => true
    }

  /** ICU compares a few pairs of Latin text, such as "aß" and "äß", against the order of their keys. */
  def keysKeepOrder(string: StringType): Boolean =
    CollationFactory.fetchCollation(string.collationId).getCollator == null
}
