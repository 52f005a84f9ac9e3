package io.shuttle.perf;

import java.io.Serializable;
import java.math.BigDecimal;
import org.apache.spark.sql.SparkSession;

/** Files that a job reads. They are generated once, and kept. */
interface Tables extends Serializable {
    /** Names their directory, so it differs with their size. */
    String name();

    void generate(SparkSession spark, String directory);

    /** Makes each table a view. */
    void register(SparkSession spark, String directory);

    /** With no exponent and no trailing zeros. */
    static String plain(double number) {
        return BigDecimal.valueOf(number).stripTrailingZeros().toPlainString();
    }
}
