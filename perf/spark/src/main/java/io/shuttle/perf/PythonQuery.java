package io.shuttle.perf;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.apache.spark.deploy.PythonRunner;
import org.apache.spark.sql.RowFactory;

/** Runs sessions.py as spark-submit would, on the Spark of this JVM. PYSPARK_PYTHON names a Python with PySpark. */
final class PythonQuery {
    private static final String SCRIPT = "sessions.py";
    private static final long EVENTS = 3_000_000;

    private PythonQuery() {}

    static List<Query> all(double scale) {
        long events = SyntheticQueries.scaled(EVENTS, scale);
        return List.of(Query.of("pyspark", spark -> run(events)));
    }

    /** The files go to the working directory, which is scratch. */
    private static Query.Answer run(long events) throws IOException {
        Path answer = Path.of("answer.txt");
        Files.deleteIfExists(answer);
        FileUtils.copyURLToFile(
                PythonQuery.class.getResource("/" + SCRIPT), Path.of(SCRIPT).toFile());
        PythonRunner.main(new String[] {SCRIPT, "", Long.toString(events), answer.toString()});
        return Query.Answer.of(RowFactory.create(Files.readString(answer)));
    }
}
