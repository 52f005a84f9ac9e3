package org.apache.spark.shuffle.shuttle.broadcast

import io.shuttle.testing.TestWorker
import org.apache.spark.shuffle.shuttle.Sessions
import org.apache.spark.shuffle.shuttle.broadcast.Joins._
import org.apache.spark.shuffle.shuttle.sort.Plans
import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.execution.WholeStageCodegenExec
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.params.ParameterizedTest
import org.junit.jupiter.params.provider.MethodSource

/** Forces each choice, and checks the plan as well as the rows. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class JoinChoiceTest {
  private val expected: Map[String, Row] = Sessions.run(Seq(Threshold -> "100m")) { spark =>
    JoinCases.all.map(_.sql).distinct.map(sql => sql -> digestOf(spark, sql).collect().head).toMap
  }

  private val worker = new TestWorker
  private val spark = Sessions.start(Sessions.shuttle(worker) ++ SmallExecutor ++ Sessions.StrictKryo)

  @AfterAll def stop(): Unit = {
    spark.stop()
    worker.close()
  }

  def cases: Array[JoinCase] = JoinCases.all.toArray

  @ParameterizedTest @MethodSource(Array("cases"))
  def choice(query: JoinCase): Unit = {
    val frame = run(query)
    val plan = frame.queryExecution.executedPlan.toString
    assertEquals(query.kinds, kinds(frame), plan)
    assertTrue(reasons(frame).contains(query.reason) && plan.contains(query.reason), plan)
    query.shuffled.foreach(assertEquals(_, rowsShuffled(frame), plan))
  }

  @Test def sortMergeLeavesBothSortsToTheWorkers(): Unit = {
    val frame = run(named("merge"))
    assertEquals((2, 0), (Plans.merges(frame).size, Plans.sorts(frame)))
  }

  @Test def broadcastIsFetchedOnceAndKeepsCodegen(): Unit = {
    val (pushed, fetched) = (worker.pushedBytes, worker.fetchedBytes)
    val frame = run(named("used twice"))
    assertEquals(worker.pushedBytes - pushed, worker.fetchedBytes - fetched)

    val stages = Plans.nodes(frame).collect { case stage: WholeStageCodegenExec => stage.doCodeGen()._2.body }
    assertEquals(1, stages.count(_.contains("LongHashedRelation")))
    // Unique keys spare the copy of each joined row.
    assertFalse(Plans.nodes(frame).collectFirst { case join: BroadcastHashJoinExec => join.needCopyResult }.get)
  }

  @Test def cachedJoinIsComputedAgainAfterEviction(): Unit = {
    val query = named("broadcast")
    val cached = spark.sql(query.sql).cache()
    try {
      val first = run(query)
      assertEquals(Seq("broadcast"), kinds(first))
      spark.sparkContext.getPersistentRDDs.keys.foreach(spark.sparkContext.env.blockManager.master.removeRdd(_, true))
      run(query)
    } finally cached.unpersist(blocking = true)
  }

  @Test def mistypedSwitchIsNamedAndCanBeMended(): Unit = {
    spark.sql("SET spark.shuttle.broadcast.enabled=perhaps")
    val failure = assertThrows(classOf[IllegalArgumentException], () => run(named("broadcast")))
    spark.sql("SET spark.shuttle.broadcast.enabled=true").collect()
    assertTrue(failure.getMessage.contains("spark.shuttle.broadcast.enabled must be true or false"))
  }

  private def named(name: String): JoinCase = JoinCases.all.find(_.name == name).get

  private def run(query: JoinCase): DataFrame = withOptions(spark, query.options) {
    val frame = digestOf(spark, query.sql)
    assertEquals(expected(query.sql), frame.collect().head, () => frame.queryExecution.executedPlan.toString)
    frame
  }
}
