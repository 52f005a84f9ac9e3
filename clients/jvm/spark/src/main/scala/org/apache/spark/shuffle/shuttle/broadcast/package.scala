package org.apache.spark.shuffle.shuttle

/**
 * Chooses each join from the true size of its build side, and broadcasts through the workers. Nothing here is loaded
 * without Spark SQL.
 *
 * {{{
 * plan      ChooseJoins puts a PendingJoinExec over a BuildExchange, whose CensusExec counts what is written. Once that
 *           stage has run, the Chooser holds its Measurement against the executors' Capacity. JoinCost lets the new
 *           plan in, and FinishStage marks each choice with a ChosenJoinExec.
 * driver    ShuttleBroadcastExec -> WorkerRelation -> WorkerBroadcast. The RelationLedger budgets and frees them.
 * executor  WorkerBroadcast -> RelationSource -> SharedRelation
 * pruning   PlanPruning -> PruningKeysExec, which reads the join's own exchange
 * }}}
 *
 * The joins that run are Spark's own, and so are the relations, unless the keys have a DenseLayout.
 */
package object broadcast
