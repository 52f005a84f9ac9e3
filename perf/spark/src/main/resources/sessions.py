"""Groups events by visitor in Python, and counts each visitor's pages. Arguments: the number of events, and a file for the answer."""

import sys
import zlib
from collections.abc import Iterable
from pathlib import Path

from pyspark import SparkConf, SparkContext

MAP_TASKS: int = 8
PARTITIONS: int = 16


def running_context() -> SparkContext:
    """The JVM that started this script has its Spark already."""
    SparkContext._ensure_initialized()
    jvm = SparkContext._jvm
    java_context = jvm.JavaSparkContext(jvm.org.apache.spark.SparkContext.getOrCreate())
    return SparkContext(jsc=java_context, conf=SparkConf(_jconf=java_context.getConf()))


def event(number: int, visitors: int) -> tuple[int, str]:
    noise = zlib.crc32(number.to_bytes(8, "little"))
    return noise % visitors, f"/products/{noise >> 20}/reviews?page={number % 7}"


def digest(visitor: int, pages: Iterable[str]) -> int:
    return zlib.crc32(f"{visitor} {sorted(pages)}".encode())


def main(events: int, answer: Path) -> None:
    visitors = 1 + events // 10
    pairs = running_context().range(events, numSlices=MAP_TASKS).map(lambda number: event(number, visitors))
    answer.write_text(str(pairs.groupByKey(PARTITIONS).map(lambda group: digest(*group)).sum()))


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
