package org.apache.spark.shuffle.shuttle.broadcast

import java.util.concurrent.{CompletableFuture, CountDownLatch}

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.execution.SQLExecution

/** Another query of the application, which keeps the whole budget of a `SmallExecutor` until it is closed. */
final class Hog(spark: SparkSession) extends AutoCloseable {
  private val planned = new CompletableFuture[Unit]
  private val closed = new CountDownLatch(1)

  private val query = CompletableFuture.runAsync { () =>
    // Keys that are no whole numbers take the most memory.
    val frame = spark.sql(s"SELECT /*+ BROADCAST(b) */ * FROM range(10) JOIN ${Joins.table(140000)} b ON id = k / 1")
    SQLExecution.withNewExecutionId(frame.queryExecution) {
      frame.queryExecution.toRdd
      planned.complete(())
      closed.await()
    }
  }
  CompletableFuture.anyOf(planned, query).join()

  override def close(): Unit = {
    closed.countDown()
    query.join()
  }
}
