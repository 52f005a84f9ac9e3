package io.shuttle.flink.testing;

import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.Collector;

/** TPC-H's tables as views, and its queries. Money is decimal, so that sums are exact in any order. */
public final class Tpch {
    private static final double SCALE = 0.01;
    private static final int PARTS = 2;

    private Tpch() {}

    public static void register(StreamExecutionEnvironment job, StreamTableEnvironment tables) {
        for (TpchTable<?> table : TpchTable.getTables()) {
            String name = table.getTableName();
            TypeInformation<Row> type = Types.ROW_NAMED(
                    table.getColumns().stream().map(TpchColumn::getColumnName).toArray(String[]::new),
                    table.getColumns().stream().map(Tpch::type).toArray(TypeInformation<?>[]::new));
            tables.createTemporaryView(
                    name,
                    job.fromSequence(1, PARTS)
                            .setParallelism(PARTS)
                            .flatMap(
                                    (Long part, Collector<Row> rows) ->
                                            generate(TpchTable.getTable(name), part.intValue(), rows),
                                    type)
                            .setParallelism(PARTS));
        }
    }

    public static String query(int number) throws IOException {
        try (InputStream text = TpchTable.class.getResourceAsStream("queries/q" + number + ".sql")) {
            return new String(text.readAllBytes(), StandardCharsets.UTF_8).replace(";", "");
        }
    }

    private static <E extends TpchEntity> void generate(TpchTable<E> table, int part, Collector<Row> rows) {
        for (E entity : table.createGenerator(SCALE, part, PARTS)) {
            rows.collect(Row.of(table.getColumns().stream()
                    .map(column -> value(column, entity))
                    .toArray()));
        }
    }

    private static <E extends TpchEntity> Object value(TpchColumn<E> column, E entity) {
        return switch (column.getType().getBase()) {
            case IDENTIFIER -> column.getIdentifier(entity);
            case INTEGER -> column.getInteger(entity);
            case DATE -> LocalDate.ofEpochDay(column.getDate(entity));
            case DOUBLE -> BigDecimal.valueOf(Math.round(column.getDouble(entity) * 100), 2);
            case VARCHAR -> column.getString(entity);
        };
    }

    private static TypeInformation<?> type(TpchColumn<?> column) {
        return switch (column.getType().getBase()) {
            case IDENTIFIER -> Types.LONG;
            case INTEGER -> Types.INT;
            case DATE -> Types.LOCAL_DATE;
            case DOUBLE -> Types.BIG_DEC;
            case VARCHAR -> Types.STRING;
        };
    }
}
