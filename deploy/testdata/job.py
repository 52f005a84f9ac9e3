"""A PySpark job with SQL and RDD shuffles. It knows nothing of Shuttle, and prints only its results."""

import hashlib
import operator

from pyspark.sql import SparkSession


def digest(rows: list) -> str:
    return f"{len(rows)} rows, {hashlib.sha256(repr(rows).encode()).hexdigest()}"


def main() -> None:
    spark = SparkSession.builder.appName("<script>../x\n").getOrCreate()
    orders = spark.range(200_000).selectExpr("id * 7919 % 5000 AS customer", "id AS amount")
    customers = spark.range(5000).selectExpr("id AS customer", "id % 97 AS region")
    totals = orders.join(customers.hint("merge"), "customer").groupBy("region").sum("amount").orderBy("region")
    print("totals:", digest(totals.collect()))
    words = spark.sparkContext.range(50_000, numSlices=4).map(lambda number: (f"word {number % 999}", number))
    print("words:", digest(sorted(words.reduceByKey(operator.add, 3).collect())))
    spark.stop()


main()
