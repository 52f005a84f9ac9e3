package org.apache.spark.shuffle.shuttle

import java.nio.file.{Files, Paths}

import io.shuttle.testing.TestWorker
import org.apache.spark.SparkEnv
import org.apache.spark.shuffle.shuttle.Jobs.{digest, javaSerializer, pairs, shuffled, sql}
import org.apache.spark.sql.SparkSession
import org.junit.jupiter.api.{AfterEach, Test}
import org.junit.jupiter.api.Assertions.{assertEquals, assertFalse, assertTrue}

class FallbackTest {
  private val worker = new TestWorker("64MiB")
  private val options = Sessions.shuttle(worker) :+ ("spark.shuttle.fallback" -> "true")

  @AfterEach def stop(): Unit = worker.close()

  private def rddJob(spark: SparkSession): Any = digest(shuffled(pairs(spark), 3, javaSerializer))

  private def bothJobs(spark: SparkSession): Any = (sql.toMap.apply("order by")(spark), rddJob(spark))

  private def assertFellBack(spark: SparkSession): Unit = {
    val context = spark.sparkContext
    context.listenerBus.waitUntilEmpty()
    val shown = context.statusStore.environmentInfo().sparkProperties.toMap
    assertTrue(shown("spark.shuttle.fallback.reason").contains(s"${worker.address} (Connection refused)"))
    assertEquals("sort", shown("spark.shuffle.manager"))
    assertFalse(context.shuffleDriverComponents.supportsReliableStorage())
    for (
      key <- Seq(
        "spark.sql.extensions",
        "spark.shuffle.reduceLocality.enabled",
        "spark.dynamicAllocation.shuffleTracking.enabled"
      )
    ) {
      assertFalse(shown.contains(key), key)
    }
  }

  @Test def isDecidedOnceAndShowsItself(): Unit = {
    val expected = Sessions.onStock(bothJobs)
    worker.kill()

    val settings = Sessions.run(options) { spark =>
      assertFellBack(spark)
      assertTrue(
        Files.readString(Paths.get("spark-test.log")).contains("WARN Fallback: This application runs on Spark's own")
      )
      worker.start()
      assertEquals(expected, bothJobs(spark))
      assertEquals(0L, worker.pushedBytes)
      spark.sparkContext.getConf.getAll.filter(_._1.startsWith("spark.shu")).toSeq
    }
    Sessions.run(options ++ settings)(assertFellBack)
  }

  @Test def settingsFromARunOnShuttleDoNotMakeLocalFilesReliable(): Unit = {
    val inherited = Seq("spark.shuffle.sort.io", "spark.sql.extensions", "spark.dynamicAllocation")
    val settings =
      Sessions.run(options)(_.sparkContext.getConf.getAll.filter(pair => inherited.exists(pair._1.startsWith)).toSeq)
    assertEquals(inherited.size, settings.size)
    worker.kill()
    Sessions.run(options ++ settings)(assertFellBack)
  }

  @Test def executorsFollowTheDriver(): Unit = {
    val expected = Sessions.onStock(rddJob)
    worker.kill()

    Sessions.run(options ++ Sessions.cluster) { spark =>
      assertFellBack(spark)
      worker.start()
      assertEquals(expected, rddJob(spark))
      val managers =
        spark.sparkContext.parallelize(1 to 2, 2).map(_ => SparkEnv.get.shuffleManager.getClass.getSimpleName)
      assertEquals(Set("SortShuffleManager"), managers.collect().toSet)
      assertEquals(0L, worker.pushedBytes)
    }
  }

  @Test def isNotTakenWhenAWorkerAnswers(): Unit = Sessions.run(options) { spark =>
    rddJob(spark)

    assertTrue(worker.fetchedBytes > 0)
    assertEquals(None, spark.conf.getOption("spark.shuttle.fallback.reason"))
  }
}
