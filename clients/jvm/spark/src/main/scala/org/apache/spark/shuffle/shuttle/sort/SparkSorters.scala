package org.apache.spark.shuffle.shuttle.sort

import java.lang.reflect.InvocationTargetException
import java.util.function.Supplier

import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.internal.config
import org.apache.spark.internal.config.ConfigEntry
import org.apache.spark.util.collection.unsafe.sort.{PrefixComparators, RecordComparator, UnsafeExternalSorter}

/** Makes Spark's own sorter. Its factory takes one more of Spark's settings in 4.1, and another in 4.2. */
private[shuttle] object SparkSorters {
  private val OtherParameters = 9

  private val factory = classOf[UnsafeExternalSorter].getMethods.filter(_.getName == "create").head
  private val limits = Seq(
    "SHUFFLE_SPILL_NUM_ELEMENTS_FORCE_SPILL_THRESHOLD",
    "SHUFFLE_SPILL_MAX_SIZE_FORCE_SPILL_THRESHOLD",
    "UNSAFE_SORTER_SPILL_MERGE_FACTOR"
  ).take(factory.getParameterCount - OtherParameters).map { name =>
    config.`package`.getClass.getMethod(name).invoke(config.`package`).asInstanceOf[ConfigEntry[AnyRef]]
  }

  def create(context: TaskContext, keys: RecordComparator, records: Int, radix: Boolean): UnsafeExternalSorter = {
    val env = SparkEnv.get
    val comparators: Supplier[RecordComparator] = () => keys
    val first = Seq[AnyRef](
      context.taskMemoryManager(),
      env.blockManager,
      env.serializerManager,
      context,
      comparators,
      PrefixComparators.LONG,
      Int.box(records),
      Long.box(env.memoryManager.pageSizeBytes)
    )
    val arguments = first ++ limits.map(env.conf.get(_)) :+ Boolean.box(radix)
    try factory.invoke(null, arguments: _*).asInstanceOf[UnsafeExternalSorter]
    catch { case e: InvocationTargetException => throw e.getCause }
  }
}
