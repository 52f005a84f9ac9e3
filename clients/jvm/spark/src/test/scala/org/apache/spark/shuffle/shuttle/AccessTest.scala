package org.apache.spark.shuffle.shuttle

import java.net.{Proxy, URI}
import java.nio.charset.StandardCharsets.ISO_8859_1
import java.nio.file.{Files, Path, Paths}
import java.util.Base64

import scala.collection.mutable
import scala.io.Source

import io.shuttle.protocol.Token
import io.shuttle.testing.{Poll, TestAccess, TestNamespace, TestWorker}
import org.apache.logging.log4j.Level
import org.apache.logging.log4j.core.config.Configurator
import org.apache.spark.SparkException
import org.apache.spark.shuffle.shuttle.Jobs._
import org.apache.spark.shuffle.shuttle.Sessions.Options
import org.apache.spark.shuffle.shuttle.StartUpTest.assertRefused
import org.apache.spark.sql.SparkSession
import org.junit.jupiter.api.{AfterEach, Tag, Test}
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.api.io.TempDir

/** The cluster's secret, TLS and the quota, as a Spark application meets them. */
class AccessTest {
  import Settings.{SecretKey, TlsKey}

  private val resources = mutable.Buffer.empty[AutoCloseable]

  @AfterEach def stop(): Unit = resources.reverse.foreach(_.close())

  private def own[T <: AutoCloseable](resource: T): T = {
    resources += resource
    resource
  }

  private def secured(files: TestAccess): Options =
    Seq(SecretKey -> s" ${files.secretFile}\r", TlsKey -> files.caFile.toString)

  private def eventLog(directory: Path): Options = Seq(
    "spark.eventLog.enabled" -> "true",
    "spark.eventLog.compress" -> "false",
    "spark.eventLog.dir" -> Files.createDirectory(directory.resolve("events")).toString,
    // Spark must have nothing to hide.
    "spark.redaction.regex" -> "^$"
  )

  private def rddJob(spark: SparkSession): Any = digest(shuffled(pairs(spark), 3, javaSerializer))

  @Test def everyMismatchIsNamedAtStartAndNoneFallsBack(@TempDir directory: Path): Unit = {
    val Seq(files, strangers) = Seq.fill(2)(new TestAccess(directory, "ip:127.0.0.1"))
    val worker = own(new TestWorker("32MiB", files.workerFlags: _*))
    val plain = own(new TestWorker("32MiB"))
    val right = Sessions.shuttle(worker) ++ secured(files) :+ (Settings.FallbackKey -> "true")
    for (
      (options, expected) <- Seq(
        (right.filter(_._1 != SecretKey), "needs the cluster's secret"),
        (right :+ (SecretKey -> strangers.secretFile.toString), "not this worker's"),
        (right.filter(_._1 != TlsKey), "speaks only TLS"),
        (right :+ (TlsKey -> strangers.caFile.toString), "The certificate of Shuttle worker"),
        (right ++ Sessions.shuttle(plain), "does the worker have it on?"),
        (right :+ (SecretKey -> files.secret), "NoSuchFileException"),
        (right :+ (TlsKey -> files.keyFile.toString), "has no PEM certificate"),
        (right :+ (TlsKey -> " "), "is empty")
      )
    ) {
      val message = assertRefused(options, expected)
      assertTrue(message.contains(TlsKey) && !message.contains(files.secret), message)
    }

    worker.kill()
    assertEquals(
      "sort",
      Sessions.run(right)(_.sparkContext.getConf.get("spark.shuffle.manager")),
      "a worker that is away is no refusal"
    )
  }

  @Test def logsAndEventsShowNoSecretEvenWhenDataIsLost(@TempDir directory: Path): Unit = {
    val files = new TestAccess(directory, "ip:127.0.0.1")
    val worker = own(new TestWorker("64MiB", files.workerFlags: _*))
    val expected = Sessions.onStock(rddJob)

    Configurator.setRootLevel(Level.TRACE)
    val hidden =
      try
        Sessions.run(Sessions.shuttle(worker) ++ secured(files) ++ eventLog(directory)) { spark =>
          val output = shuffled(pairs(spark), 3, javaSerializer)
          output.count()
          worker.crashAndRestart()
          assertEquals(expected, digest(output))
          secrets(files)
        }
      finally Configurator.setRootLevel(Level.WARN)

    assertTrue(worker.fetchedBytes > 0)
    assertHidden(hidden, textUnder(directory.resolve("events")), shown = "Shuttle has lost data")
    assertHidden(hidden, textUnder(Paths.get("spark-test.log")), shown = "TRACE")
  }

  @Test def quotaFailsThatApplicationAloneAndByName(): Unit = {
    val worker = own(new TestWorker("64MiB", "--quota", "4m"))
    val greedy = Seq("spark.app.name" -> "greedy <job>", Settings.FallbackKey -> "true")
    Sessions.run(Sessions.shuttle(worker) ++ greedy) { spark =>
      val log = new TaskLog(spark)
      val noise = spark.sparkContext.parallelize(0 until 200, 2).map(i => (i, AccessTest.noise(i)))
      val message = assertThrows(classOf[SparkException], () => shuffled(noise, 2, javaSerializer).count()).getMessage
      assertTrue(message.contains("application \"greedy <job>\"") && message.contains("quota of 4.0 MiB"), message)
      assertEquals(0, log.failedAttempts)
    }
    assertEquals(Sessions.onStock(rddJob), Sessions.run(Sessions.shuttle(worker))(rddJob))
    assertTrue(worker.fetchedBytes > 0)
  }

  @Tag("slow") @Test def jobsRunOnWorkersInOtherNetworkNamespaces(@TempDir directory: Path): Unit = {
    val jobs = Seq("join", "order by", "groupByKey", "large records, Kryo").map((sql ++ rdd).toMap)
    val expected = Sessions.onStock(spark => jobs.map(_(spark)))
    val namespaces = Seq.fill(2)(own(new TestNamespace))
    val files = new TestAccess(directory, namespaces.map("ip:" + _.host).mkString(","))
    val workers = namespaces.map(namespace => own(TestWorker.in(namespace, "128MiB", files.workerFlags: _*)))
    val ui = Seq("spark.ui.enabled" -> "true", "spark.ui.port" -> "0")

    Sessions.run(Sessions.shuttle(workers: _*) ++ secured(files) ++ Sessions.cluster ++ eventLog(directory) ++ ui) {
      spark =>
        // The executors must do without.
        Seq(files.secretFile, files.caFile).foreach(Files.delete)
        Poll.until("both executors run", () => spark.sparkContext.getExecutorIds().size == 2)
        spark.sparkContext.parallelize(1 to 20, 20).foreach(_ => Configurator.setRootLevel(Level.DEBUG))
        assertTrue(expected == jobs.map(_(spark)), "the answers differ from stock Spark's")
        assertTrue(workers.forall(worker => worker.fetchedBytes > 0 && worker.sortedBytes > 0))

        val hidden = secrets(files)
        assertHidden(hidden, processList, shown = "CoarseGrainedExecutorBackend")
        assertHidden(hidden, pages(spark), shown = files.secretFile.toString)
        assertHidden(hidden, textUnder(directory.resolve("events")), shown = "SparkListenerTaskEnd")
        val executorsFiles = Paths.get(sys.env("SPARK_HOME"), "work", spark.sparkContext.applicationId)
        assertHidden(hidden, textUnder(executorsFiles), shown = "DEBUG")
    }
  }

  /** The secret, and the running application's token and pass, in the forms in which bytes get printed. */
  private def secrets(files: TestAccess): Seq[String] = {
    val token = ShuttleDriverPlugin.registry.get.live.head._2.shuffle.token
    val keys = Seq("secret", "pass").map(classOf[Token].getDeclaredField).map { field =>
      field.setAccessible(true)
      field.get(token).asInstanceOf[Array[Byte]]
    }
    (keys :+ files.secret.getBytes(ISO_8859_1)).map(_.take(18)).flatMap { bytes =>
      val hex = bytes.map(byte => f"$byte%02x").mkString
      Seq(
        new String(bytes, ISO_8859_1),
        hex,
        hex.toUpperCase,
        Base64.getEncoder.encodeToString(bytes),
        bytes.mkString(", ")
      )
    }
  }

  private def assertHidden(secrets: Seq[String], text: String, shown: String): Unit = {
    assertTrue(text.contains(shown), s"no '$shown' in ${text.length} characters")
    assertFalse(secrets.exists(text.contains), s"a secret is in the same place as '$shown'")
  }

  private def textUnder(root: Path): String = FileText.under(root).mkString

  /** With the environment of each process that this test has started. */
  private def processList: String =
    ProcessHandle.current.descendants.toArray.flatMap { process =>
      Seq("cmdline", "environ").map(name =>
        textUnder(Paths.get(s"/proc/${process.asInstanceOf[ProcessHandle].pid}/$name"))
      )
    }.mkString

  private def pages(spark: SparkSession): String = {
    val api = s"api/v1/applications/${spark.sparkContext.applicationId}"
    val paths =
      Seq("environment/", "jobs/", "stages/", "SQL/", s"$api/environment", s"$api/stages?details=true", s"$api/sql")
    paths.map { path =>
      val page = URI.create(s"${spark.sparkContext.uiWebUrl.get}/$path").toURL.openConnection(Proxy.NO_PROXY)
      val source = Source.fromInputStream(page.getInputStream, ISO_8859_1.name)
      try source.mkString
      finally source.close()
    }.mkString
  }
}

object AccessTest {
  private def noise(seed: Int): Array[Byte] = {
    val bytes = new Array[Byte](50000)
    new java.util.Random(seed.toLong).nextBytes(bytes)
    bytes
  }
}
