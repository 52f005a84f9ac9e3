package org.apache.spark.shuffle.shuttle

import java.io.File
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Paths

import org.apache.spark.{SPARK_VERSION, SparkConf, SparkContext}
import org.junit.jupiter.api.{DynamicTest, TestFactory}
import org.junit.jupiter.api.Assertions._

/** Starts this Spark with each other line's packaged jar. It needs them all, so only `make test-wrong-spark` runs it. */
class WrongSparkCheck {
  @TestFactory def jarForAnotherSparkSaysSo(): Array[DynamicTest] = {
    val others = sys.props("shuttle.spark.lines").split(' ').filterNot(line => SPARK_VERSION.startsWith(line + "."))
    assertTrue(others.nonEmpty)
    others.map(line => DynamicTest.dynamicTest(line, () => check(line)))
  }

  private def check(line: String): Unit = {
    val jar = Paths.get(sys.props("shuttle.root"), "dist", s"shuttle-spark-$line.jar").toString
    val java = Paths.get(sys.props("java.home"), "bin", "java").toString
    // The first on the class path wins, so the jar hides this line's classes.
    val classPath = jar + File.pathSeparator + sys.props("java.class.path")
    val process = new ProcessBuilder(
      java,
      "-XX:TieredStopAtLevel=1",
      "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
      "-cp",
      classPath,
      classOf[WrongSparkCheck].getName
    )
      .redirectErrorStream(true)
      .start()
    val output = new String(process.getInputStream.readAllBytes(), UTF_8)

    assertEquals(1, process.waitFor(), output)
    assertTrue(output.contains(s"This Shuttle jar is for Spark $line with Scala"), output)
    assertTrue(output.contains(s"this is Spark $SPARK_VERSION"), output)
    assertFalse(output.matches("(?s).*java\\.lang\\.\\w+Error.*"), output)
  }
}

object WrongSparkCheck {

  /** Names no worker, so it could go no further than the check of the settings. */
  def main(arguments: Array[String]): Unit = {
    val options = Seq(Sessions.Plugin, Sessions.Manager, "spark.ui.enabled" -> "false")
    new SparkContext("local", "Shuttle test", new SparkConf(false).setAll(options)).stop()
  }
}
