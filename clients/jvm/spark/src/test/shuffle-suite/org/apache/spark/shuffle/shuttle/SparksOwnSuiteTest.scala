package org.apache.spark.shuffle.shuttle

import scala.collection.mutable

import io.shuttle.testing.TestWorker
import org.apache.spark.ShuffleSuite
import org.junit.jupiter.api.{AfterAll, DynamicTest, Test, TestFactory, TestInstance}
import org.junit.jupiter.api.Assertions.{assertEquals, assertTrue}
import org.scalatest.Args
import org.scalatest.events.{Event, TestFailed, TestSucceeded}

/** Runs each case of Spark's own ShuffleSuite on Shuttle. `make test-shuffle-suite` builds and runs it. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SparksOwnSuiteTest {
  private val LeftOut = Map(
    "shuffle with different compression settings (SPARK-3426)" ->
      "expects files on the executor's disk",
    "[SPARK-4085] rerun map stage if reduce stage cannot find its local shuffle file" ->
      "deletes a local shuffle file",
    "cannot find its local shuffle file if no execution of the stage and rerun shuffle" ->
      "expects a local shuffle file",
    "SPARK-36206: shuffle checksum detect disk corruption" ->
      "damages a local shuffle file"
  )

  // One fails before its shuffle, and the other only plans one.
  private val WithoutData = Set(
    "sort with Java non serializable class - Java",
    "SPARK-39771: warn when shuffle block number is too large"
  )

  private val worker = new TestWorker

  // Under its own tests, Spark looks here for its home.
  sys.props("spark.test.home") = sys.env("SPARK_HOME")

  @AfterAll def stop(): Unit = worker.close()

  private def newSuite(): ShuffleSuite = new ShuffleSuite {
    conf.setAll(Sessions.shuttle(worker) ++ Sessions.cluster.filter(_._1.startsWith("spark.executor.")))
    conf.set("spark.ui.enabled", "false")
  }

  @Test def everyCaseThatIsLeftOutExists(): Unit = assertEquals(Set.empty, LeftOut.keySet -- newSuite().testNames)

  @TestFactory def cases(): Array[DynamicTest] =
    newSuite().testNames.toArray.filterNot(LeftOut.contains).map(name => DynamicTest.dynamicTest(name, () => run(name)))

  private def run(name: String): Unit = {
    val before = worker.fetchedBytes
    val events = mutable.Buffer.empty[Event]
    newSuite().run(Some(name), Args(event => events += event)).waitUntilCompleted()

    events.collect { case failed: TestFailed => throw new AssertionError(name, failed.throwable.orNull) }
    assertEquals(1, events.count(_.isInstanceOf[TestSucceeded]), name)
    assertTrue(WithoutData(name) || worker.fetchedBytes > before, s"'$name' did not go through Shuttle")
  }
}
