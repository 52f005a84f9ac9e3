package io.shuttle.flink.testing;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.ToLongFunction;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** Parts of jobs. A record is an array that starts with its number, and whose other bytes do not compress. */
public final class Jobs {
    private Jobs() {}

    public interface Hash<T> extends ToLongFunction<T>, Serializable {}

    /** A vertex named "producer". */
    public static SingleOutputStreamOperator<byte[]> records(
            StreamExecutionEnvironment environment, int parallelism, long count, int bytes) {
        return environment
                .fromSequence(1, count)
                .setParallelism(parallelism)
                .map(number -> record(number, bytes))
                .setParallelism(parallelism)
                .name("producer");
    }

    public static byte[] record(long number, int bytes) {
        byte[] record = new byte[bytes];
        new SplittableRandom(number).nextBytes(record);
        ByteBuffer.wrap(record).putLong(number);
        return record;
    }

    public static long numberOf(byte[] record) {
        return ByteBuffer.wrap(record).getLong();
    }

    public static DataStream<byte[]> byNumber(DataStream<byte[]> records) {
        return records.partitionCustom((Long number, int count) -> (int) (number % count), Jobs::numberOf);
    }

    /** Ends the job in a vertex of this name, with accumulators that depend on every byte and on no order. */
    public static void digest(DataStream<byte[]> records, String name, int parallelism) {
        digest(records, name, parallelism, Arrays::hashCode);
    }

    /** A parallelism of -1 is for the scheduler to choose. */
    public static <T> void digest(DataStream<T> records, String name, int parallelism, Hash<T> hash) {
        SingleOutputStreamOperator<Boolean> digested =
                records.map(new Digest<>(name, hash)).name(name);
        var sink = digested.sinkTo(new DiscardingSink<>());
        if (parallelism > 0) {
            digested.setParallelism(parallelism);
            sink.setParallelism(parallelism);
        }
    }

    private static final class Digest<T> extends RichMapFunction<T, Boolean> {
        private static final long serialVersionUID = 1;

        private final String name;
        private final Hash<T> hash;
        private final LongCounter count = new LongCounter();
        private final LongCounter sum = new LongCounter();

        Digest(String name, Hash<T> hash) {
            this.name = name;
            this.hash = hash;
        }

        @Override
        public void open(OpenContext context) {
            getRuntimeContext().addAccumulator(name + " count", count);
            getRuntimeContext().addAccumulator(name + " sum", sum);
        }

        @Override
        public Boolean map(T record) {
            count.add(1);
            sum.add(hash.applyAsLong(record));
            return true;
        }
    }
}
