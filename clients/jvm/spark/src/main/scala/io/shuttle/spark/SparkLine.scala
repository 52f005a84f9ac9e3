package io.shuttle.spark

import java.util.Properties

import org.apache.spark.SPARK_VERSION

/**
 * Refuses a Spark other than the one that this jar was built for. Spark loads the plugin or the shuffle manager first,
 * and each calls this before all else. It must link on any Spark and Scala, so it keeps to Java's library.
 */
object SparkLine {
  def check(): Unit = {
    val built = new Properties
    val resource = getClass.getResourceAsStream("build.properties")
    try built.load(resource)
    finally resource.close()

    val spark = built.getProperty("spark")
    val scala = built.getProperty("scala")
    val runningScala = line(util.Properties.versionNumberString)
    if (line(SPARK_VERSION) != spark || runningScala != scala) {
      throw new IllegalStateException(
        s"This Shuttle jar is for Spark $spark with Scala $scala, and this is Spark $SPARK_VERSION with Scala " +
          s"$runningScala. Put only the jar that was built for it, shuttle-spark-${line(SPARK_VERSION)}.jar, " +
          "on the class path."
      )
    }
  }

  private def line(version: String): String = version.replaceFirst("^([0-9]+\\.[0-9]+).*", "$1")
}
