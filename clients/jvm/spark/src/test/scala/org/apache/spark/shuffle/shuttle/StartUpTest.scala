package org.apache.spark.shuffle.shuttle

import io.shuttle.testing.{FaultyProxy, Poll, TestWorker}
import org.apache.spark.shuffle.shuttle.Jobs._
import org.apache.spark.shuffle.shuttle.Sessions.{Manager, Options, Plugin}
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

class StartUpTest {
  import StartUpTest.assertRefused

  private val worker = new TestWorker

  @AfterEach def stop(): Unit = worker.close()

  @Test def eachOfTheThreeSettingsIsNamedWhenMissing(): Unit = {
    val all = Sessions.shuttle(worker)
    assertRefused(all.filter(_ != Plugin), "add io.shuttle.spark.ShuttlePlugin to spark.plugins")
    assertRefused(all.filter(_ != Manager), s"set spark.shuffle.manager=${Manager._2}")
    assertRefused(Seq(Plugin, Manager), "Set spark.shuttle.workers")
  }

  @Test def badSettingsAreNamed(): Unit =
    for (
      (option, expected) <- Seq(
        ("spark.shuttle.worker" -> "a", "Unknown setting spark.shuttle.worker."),
        ("spark.Shuttle.timeout" -> "5s", "Unknown setting spark.Shuttle.timeout."),
        ("spark.shuttle.workers" -> "a:b", "spark.shuttle.workers: 'a:b' is not"),
        ("spark.shuttle.timeout" -> "soon", "spark.shuttle.timeout must be"),
        ("spark.shuttle.timeout" -> "0s", "spark.shuttle.timeout must be"),
        ("spark.shuttle.sort.enabled" -> "no", "spark.shuttle.sort.enabled must be true or false"),
        ("spark.shuttle.replicas" -> "4", "spark.shuttle.replicas must be a number from 1 to 3"),
        ("spark.shuttle.replicas" -> "2", "spark.shuttle.replicas=2 needs as many different workers, and 1 answered"),
        ("spark.shuttle.fallback" -> "yes", "spark.shuttle.fallback must be true or false"),
        ("spark.shuffle.useOldFetchProtocol" -> "true", "spark.shuffle.useOldFetchProtocol=true cannot"),
        ("spark.shuffle.push.enabled" -> "true", "spark.shuffle.push.enabled=true cannot")
      )
    ) assertRefused(Sessions.shuttle(worker) :+ option, expected)

  @Test @Timeout(30) def unreachableWorkersAreNamedWithinSeconds(): Unit = {
    val dead = new TestWorker
    val silent = new FaultyProxy(worker)
    try {
      dead.kill()
      silent.spoilAll(_ => true, _.swallow())
      assertRefused(
        Seq(Plugin, Manager, "spark.shuttle.workers" -> s"${dead.address},${silent.address}"),
        s"Tried ${dead.address} (Connection refused), ${silent.address} (no answer for 5000 ms)"
      )
    } finally {
      silent.close()
      dead.close()
    }
  }

  @Test def usersSettingsStayAndCompressionCanBeTurnedOff(): Unit = {
    val options = Sessions.shuttle(worker) ++ Seq(
      "spark.shuttle.workers" -> s" ${worker.address} , ",
      "spark.shuffle.compress" -> "false",
      "spark.sql.adaptive.localShuffleReader.enabled" -> "true"
    )
    Sessions.run(options) { spark =>
      assertEquals("true", spark.conf.get("spark.sql.adaptive.localShuffleReader.enabled"))
      assertEquals("false", spark.conf.get("spark.dynamicAllocation.shuffleTracking.enabled"))
      assertEquals(10000L, spark.range(1000, 11000).repartition(2).rdd.count())
      // A length, the sizes of two words, and an id of two bytes.
      assertEquals(10000L * (2 + 1 + 2), worker.pushedBytes)
    }
  }

  @Test def stoppingTheApplicationFreesItsData(): Unit = {
    def used = worker.metric("shuttle_memory_used_bytes")
    val whileRunning = Sessions.run(Sessions.shuttle(worker)) { spark =>
      val output = table(spark, 500000).repartition(2).rdd
      output.count()
      used
    }
    Poll.until("the worker frees the data", () => used < whileRunning - 10000000)
  }
}

object StartUpTest {

  /** Returns the messages of the failure and its causes. */
  def assertRefused(options: Options, expected: String): String = {
    val failure: Throwable = assertThrows(classOf[Exception], () => Sessions.start(options).stop())
    val messages = Iterator.iterate(failure)(_.getCause).takeWhile(_ != null).map(_.getMessage).mkString("\n")
    assertTrue(messages.contains(expected), messages)
    messages
  }
}
