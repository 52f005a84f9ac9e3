package org.apache.spark.shuffle.shuttle.broadcast

import java.lang.management.ManagementFactory
import java.nio.file.{Files, Path, Paths}

import io.shuttle.testing.{Poll, TestWorker}
import org.apache.spark.shuffle.shuttle.Sessions
import org.apache.spark.shuffle.shuttle.Sessions.Options
import org.apache.spark.shuffle.shuttle.broadcast.Joins._
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.api.io.TempDir

/** Joins that a driver of 512 MB cannot hold. Each driver is a JVM of its own, with an executor of 6 GB. */
@Tag("slow")
class SmallDriverTest {
  private val worker = new TestWorker("2GiB")

  @AfterEach def stop(): Unit = worker.close()

  /** A row is 24 bytes and its text. */
  private def join(rows: Int, textBytes: Int, hint: String = ""): String =
    s"SELECT $hint count(*), sum(length(v)) FROM range(0, ${20 * rows}, 1, 4) JOIN " +
      s"(SELECT id k, rpad(string(id), $textBytes, sha2(string(id), 256)) v FROM range(0, $rows, 1, 4)) b ON id = k " +
      "WHERE hash(v, id) <> 0"

  @Test def buildSideOfOneGigabyte(@TempDir directory: Path): Unit = {
    assertDriverDies(directory, join(1000000, 976, "/*+ BROADCAST(b) */"))
    assertBroadcasts(directory, join(1000000, 976), "[1000000,976000000]", "1000000 rows and 953.7 MiB")
  }

  @Test def buildSideFarOverItsEstimate(@TempDir directory: Path): Unit = {
    assertDriverDies(directory, join(250000, 1976))
    assertBroadcasts(directory, join(250000, 1976), "[250000,494000000]", "250000 rows and 476.8 MiB")
  }

  private def assertDriverDies(directory: Path, sql: String): Unit = {
    val output = runDriver(directory, sql, Nil)
    assertTrue(output.contains("Terminating due to java.lang.OutOfMemoryError"), output)
  }

  private def assertBroadcasts(directory: Path, sql: String, row: String, size: String): Unit = {
    val output = runDriver(directory, sql, Sessions.shuttle(worker))
    assertTrue(output.contains(s"$row broadcast: the build side has $size"), output)
  }

  private def runDriver(directory: Path, sql: String, options: Options): String = {
    val java = Paths.get(sys.props("java.home"), "bin", "java").toString
    val inherited = ManagementFactory.getRuntimeMXBean.getInputArguments.toArray.map(_.toString).toList
    val flags = Seq("-Xmx512m", "-XX:+ExitOnOutOfMemoryError", "-cp", sys.props("java.class.path"))
    val arguments = sql +: options.flatMap { case (key, value) => Seq(key, value) }
    val command = (java +: inherited) ++ flags ++ (SmallDriver.getClass.getName.stripSuffix("$") +: arguments)
    val output = directory.resolve("output")
    val driver = new ProcessBuilder(command: _*).redirectErrorStream(true).redirectOutput(output.toFile).start()
    try driver.waitFor()
    finally driver.destroyForcibly()
    Files.readString(output)
  }
}

/** Takes a query, and then keys and values. Prints the query's one row and what Shuttle chose. */
object SmallDriver {
  private val Cluster = Seq(
    "spark.master" -> "local-cluster[1,2,6144]",
    "spark.executor.memory" -> "6g",
    "spark.executor.extraJavaOptions" -> "",
    "spark.driver.maxResultSize" -> "0",
    Threshold -> "10m"
  )

  def main(arguments: Array[String]): Unit = {
    val options = arguments.tail.grouped(2).map(pair => pair(0) -> pair(1)).toList
    Sessions.run(Sessions.cluster ++ Cluster ++ options) { spark =>
      Poll.until("the executor runs", () => spark.sparkContext.getExecutorIds().nonEmpty)
      val frame = spark.sql(arguments.head)
      println(s"${frame.collect().head} ${reasons(frame)}")
    }
  }
}
