package org.apache.spark.shuffle.shuttle

import java.nio.file.{Files, Paths}

import io.shuttle.testing.TestWorker
import org.apache.spark.SparkConf
import org.apache.spark.deploy.TwoHostCluster
import org.apache.spark.sql.SparkSession

/** Starts Spark with and without Shuttle. A JVM has one session at a time. */
object Sessions {
  type Options = Seq[(String, String)]

  val Plugin: (String, String) = "spark.plugins" -> "io.shuttle.spark.ShuttlePlugin"
  val Manager: (String, String) = "spark.shuffle.manager" -> "org.apache.spark.shuffle.shuttle.ShuttleShuffleManager"

  /** Fails a job in which anything sends a class that Spark has not registered. */
  val StrictKryo: Options =
    Seq("spark.serializer" -> "org.apache.spark.serializer.KryoSerializer", "spark.kryo.registrationRequired" -> "true")

  def shuttle(workers: TestWorker*): Options =
    Seq(Plugin, Manager, "spark.shuttle.workers" -> workers.map(_.address).mkString(","))

  /** Two executors in JVMs of their own. Their launcher wants a SPARK_HOME, but takes the class path from here. */
  def cluster: Options = {
    Files.createDirectories(Paths.get(sys.env("SPARK_HOME"), "jars"))
    Seq(
      "spark.master" -> "local-cluster[2,1,1024]",
      "spark.executor.memory" -> "600m",
      "spark.executor.extraClassPath" -> sys.props("java.class.path"),
      "spark.executor.extraJavaOptions" -> "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    )
  }

  /** Spark starts a speculative attempt only on another host. */
  def speculating(hosts: TwoHostCluster): Options = cluster ++ Seq(
    "spark.master" -> hosts.url,
    "spark.speculation" -> "true",
    "spark.speculation.quantile" -> "0.5",
    "spark.speculation.multiplier" -> "1",
    "spark.speculation.efficiency.enabled" -> "false",
    "spark.locality.wait" -> "0"
  )

  def start(options: Options): SparkSession = {
    val conf = new SparkConf(false)
      .setMaster("local[2,2]")
      .setAppName("Shuttle test")
      .set("spark.ui.enabled", "false")
      .set("spark.driver.host", "127.0.0.1")
      .set("spark.driver.bindAddress", "127.0.0.1")
      .set("spark.sql.shuffle.partitions", "8")
      .set("spark.sql.autoBroadcastJoinThreshold", "-1")
      // Spark 4.0 has it off.
      .set("spark.sql.collation.trim.enabled", "true")
      .setAll(options)
    SparkSession.builder().config(conf).getOrCreate()
  }

  def run[T](options: Options)(job: SparkSession => T): T = {
    val spark = start(options)
    try job(spark)
    finally spark.stop()
  }

  /** The oracle. */
  def onStock[T](job: SparkSession => T): T = run(Nil)(job)
}
