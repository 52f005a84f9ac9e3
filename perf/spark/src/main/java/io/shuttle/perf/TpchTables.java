package io.shuttle.perf;

import com.google.common.collect.Iterators;
import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** The eight TPC-H tables as Parquet. Money is decimal, so that sums are exact in any order. */
record TpchTables(double scale) implements Tables {
    private static final int FILES_PER_SCALE_FACTOR = 2;

    @Override
    public String name() {
        return "tpch-" + Tables.plain(scale);
    }

    @Override
    public void generate(SparkSession spark, String directory) {
        for (TpchTable<?> table : TpchTable.getTables()) {
            spark.createDataFrame(rows(spark, table.getTableName(), scale), schema(table))
                    .write()
                    .mode(SaveMode.Overwrite)
                    .parquet(location(directory, table));
        }
    }

    @Override
    public void register(SparkSession spark, String directory) {
        for (TpchTable<?> table : TpchTable.getTables()) {
            spark.read()
                    .schema(schema(table))
                    .parquet(location(directory, table))
                    .createOrReplaceTempView(table.getTableName());
        }
    }

    private static String location(String directory, TpchTable<?> table) {
        return Path.of(directory, table.getTableName()).toString();
    }

    private static JavaRDD<Row> rows(SparkSession spark, String tableName, double scale) {
        int parts = FILES_PER_SCALE_FACTOR * (int) Math.ceil(scale);
        List<Integer> partNumbers = IntStream.rangeClosed(1, parts).boxed().toList();
        return JavaSparkContext.fromSparkContext(spark.sparkContext())
                .parallelize(partNumbers, parts)
                .flatMap(part -> rowsOfPart(TpchTable.getTable(tableName), scale, part, parts));
    }

    private static <E extends TpchEntity> Iterator<Row> rowsOfPart(
            TpchTable<E> table, double scale, int part, int parts) {
        return Iterators.transform(table.createGenerator(scale, part, parts).iterator(), entity -> row(table, entity));
    }

    private static <E extends TpchEntity> Row row(TpchTable<E> table, E entity) {
        return RowFactory.create(
                table.getColumns().stream().map(column -> value(column, entity)).toArray());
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

    private static StructType schema(TpchTable<?> table) {
        StructType schema = new StructType();
        for (TpchColumn<?> column : table.getColumns()) {
            schema = schema.add(column.getColumnName(), type(column));
        }
        return schema;
    }

    private static DataType type(TpchColumn<?> column) {
        return switch (column.getType().getBase()) {
            case IDENTIFIER -> DataTypes.LongType;
            case INTEGER -> DataTypes.IntegerType;
            case DATE -> DataTypes.DateType;
            case DOUBLE -> DataTypes.createDecimalType(12, 2);
            case VARCHAR -> DataTypes.StringType;
        };
    }
}
