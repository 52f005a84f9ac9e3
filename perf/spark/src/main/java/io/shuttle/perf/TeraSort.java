package io.shuttle.perf;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/**
 * The sort benchmark's records as Parquet, and their ORDER BY. A record has 10 random bytes for a key. Its other 90 are
 * the row's number in 32 hex digits, 12 random digits four times each, and 10 constant bytes.
 */
record TeraSort(long rows) implements Tables {
    static final Query QUERY = Query.of("terasort", TeraSort::sortAndValidate);

    private static final long ROWS_PER_FILE = 2_500_000;

    /** What one partition of the output held. It is no record, since Kryo cannot write those. */
    private static final class Part implements Serializable {
        private static final long serialVersionUID = 1L;

        private byte[] firstKey;
        private byte[] lastKey;
        private long rows;
        private long hashes;
    }

    @Override
    public String name() {
        return "terasort-" + rows;
    }

    @Override
    public void generate(SparkSession spark, String directory) {
        String filler =
                "repeat(substring(digits, %d, 1), 4), ".repeat(12).formatted(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
        String sql = """
        SELECT
          unhex(concat(lpad(hex(xxhash64(id, 1)), 16, '0'), substring(digits, 13, 4))) AS key,
          concat(X'0011', CAST(lpad(hex(id), 32, '0') AS BINARY), X'8899AABB', CAST(concat(%s'') AS BINARY), X'CCDDEEFF')
            AS value
        FROM (SELECT id, lpad(hex(xxhash64(id, 2)), 16, '0') AS digits FROM range(0, %d, 1, %d))
        """.formatted(filler, rows, Math.max(2, rows / ROWS_PER_FILE));
        spark.sql(sql).write().mode(SaveMode.Overwrite).parquet(directory);
    }

    @Override
    public void register(SparkSession spark, String directory) {
        spark.read().parquet(directory).createOrReplaceTempView("records");
    }

    /** Fails unless the keys are in order. The count and the sum of hashes show that the rows are the same. */
    private static Query.Answer sortAndValidate(SparkSession spark) {
        List<Part> parts = spark.table("records")
                .orderBy("key")
                .queryExecution()
                .toRdd()
                .toJavaRDD()
                .mapPartitions(partition -> List.of(validate(partition)).iterator())
                .filter(part -> part.rows > 0)
                .collect();
        for (int index = 1; index < parts.size(); index++) {
            requireOrder(parts.get(index - 1).lastKey, parts.get(index).firstKey);
        }
        return Query.Answer.of(RowFactory.create(
                parts.stream().mapToLong(part -> part.rows).sum(),
                parts.stream().mapToLong(part -> part.hashes).sum()));
    }

    private static Part validate(Iterator<InternalRow> partition) {
        Part part = new Part();
        while (partition.hasNext()) {
            UnsafeRow row = (UnsafeRow) partition.next();
            byte[] key = row.getBinary(0);
            requireOrder(part.lastKey, key);
            part.firstKey = part.rows++ == 0 ? key : part.firstKey;
            part.lastKey = key;
            part.hashes += hash(row);
        }
        return part;
    }

    /** Spark's own hash of a row would take a tenth of the job. */
    private static long hash(UnsafeRow row) {
        long hash = 0;
        for (int offset = 0; offset < row.getSizeInBytes(); offset += Long.BYTES) {
            hash = Long.rotateLeft(hash, 5) + Platform.getLong(row.getBaseObject(), row.getBaseOffset() + offset);
        }
        return hash * (hash >>> 32 | 1);
    }

    private static void requireOrder(byte[] earlier, byte[] later) {
        if (Arrays.compareUnsigned(earlier, later) > 0) {
            throw new Failure("TeraSort's output is out of order");
        }
    }
}
