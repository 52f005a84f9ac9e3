package org.apache.spark.shuffle.shuttle.broadcast

import io.shuttle.testing.{Poll, TestWorker}
import org.apache.spark.shuffle.shuttle.Sessions
import org.apache.spark.shuffle.shuttle.Sessions.Options
import org.apache.spark.shuffle.shuttle.broadcast.Joins._
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

/** Holds generated joins to stock Spark's rows, in settings that force each choice. */
class RandomJoinsTest {
  private type Case = (String, Seq[String])

  private val FewPartitions = "spark.sql.shuffle.partitions" -> "3"
  private val NothingTiny = Threshold -> "1"

  private val worker = new TestWorker

  @AfterEach def stop(): Unit = worker.close()

  @Test def eachQueryUnderOneChoice(): Unit = {
    val shares = cases(seed = 1, count = 30).grouped(6).toList
    compare(shares)
  }

  @Tag("slow") @Timeout(1800) @Test def manyQueriesUnderEveryChoice(): Unit = {
    val all = cases(seed = 2, count = 120)
    compare(Seq.fill(5)(all))
  }

  private def compare(shares: Seq[Seq[Case]]): Unit = {
    onShuttle(SmallExecutor) { spark =>
      check(spark, shares(0), Threshold -> "10m", "tiny")
      check(spark, shares(1), NothingTiny, "broadcast")
      withoutBudget(spark)(check(spark, shares(2), NothingTiny, "hash"))
    }
    // With so many slots, no task can count on room for the smallest relation.
    onShuttle(SmallExecutor :+ ("spark.master" -> "local[128]")) { spark =>
      withoutBudget(spark)(check(spark, shares(3), NothingTiny, "merge"))
    }
    onShuttle(Sessions.cluster) { spark =>
      Poll.until("both executors run", () => spark.sparkContext.getExecutorIds().size == 2)
      check(spark, shares(4), NothingTiny, "broadcast")
    }
  }

  private def cases(seed: Long, count: Int): Seq[Case] = Sessions.run(Seq(FewPartitions, Threshold -> "10m")) { spark =>
    RandomJoins.createTables(spark)
    RandomJoins.queries(seed, count).map(sql => sql -> rows(spark.sql(sql)))
  }

  private def onShuttle(options: Options)(test: SparkSession => Unit): Unit =
    Sessions.run(Sessions.shuttle(worker) ++ options :+ FewPartitions) { spark =>
      RandomJoins.createTables(spark)
      test(spark)
    }

  private def withoutBudget(spark: SparkSession)(test: => Unit): Unit = {
    val hog = new Hog(spark)
    try test
    finally hog.close()
  }

  private def check(spark: SparkSession, cases: Seq[Case], option: (String, String), wanted: String): Unit = {
    val chosen = withOptions(spark, Seq(option)) {
      cases.map { case (sql, expected) =>
        val frame = spark.sql(sql)
        assertTrue(expected == rows(frame), () => s"The rows differ for $sql\n${frame.queryExecution.executedPlan}")
        kinds(frame)
      }
    }
    assertTrue(chosen.count(_.contains(wanted)) * 3 >= cases.size, s"Too few joins were $wanted: $chosen")
  }

  /** Spark is free to give either zero for a key that has both. */
  private def rows(frame: DataFrame): Seq[String] =
    frame.collect().map(_.toString.replace("-0.0,", "0.0,")).sorted.toList
}
