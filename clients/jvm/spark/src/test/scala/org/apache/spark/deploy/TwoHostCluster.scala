package org.apache.spark.deploy

import org.apache.spark.SparkConf
import org.apache.spark.deploy.master.Master
import org.apache.spark.deploy.worker.Worker

/**
 * Like local-cluster mode, but its two machines go by different names for the loopback address. Spark never speculates
 * on the host that runs the first attempt.
 */
final class TwoHostCluster extends AutoCloseable {
  private val conf = new SparkConf(false).set("spark.master.rest.enabled", "false")
  private val master = Master.startRpcEnvAndEndpoint("127.0.0.1", 0, 0, conf)._1

  val url: String = master.address.toSparkURL

  private val machines = Seq("127.0.0.1", "localhost").zipWithIndex.map { case (host, index) =>
    Worker.startRpcEnvAndEndpoint(host, 0, 0, 1, 1024, Array(url), s"${sys.env("SPARK_HOME")}/work", Some(index), conf)
  }

  override def close(): Unit = (machines :+ master).foreach { process =>
    process.shutdown()
    process.awaitTermination()
  }
}
