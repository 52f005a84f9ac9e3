package io.shuttle.perf;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.api.common.accumulators.ListAccumulator;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** The jobs' graphs. A record is a number, 48 random bytes and zeros, which LZ4 shrinks to about 60%. */
final class Graphs {
    static final int RECORD_BYTES = 100;
    static final long PACED_RECORDS = 20_000;
    static final String LATENCIES = "latencies";

    /** For the job with a loss: a consumer's first attempt tells that it has come, and waits until the loss is over. */
    static volatile CountDownLatch consumerCame = new CountDownLatch(0);

    static volatile CountDownLatch lossOver = new CountDownLatch(0);

    private static final int BATCH_PARALLELISM = 8;
    private static final int RANDOM_WORDS = 6;
    private static final long PACE_NANOS = TimeUnit.MICROSECONDS.toNanos(100);

    private Graphs() {}

    /** It does next to nothing but shuffle. */
    static void shuffle(StreamExecutionEnvironment job, long bytes) {
        digest(byNumber(records(job.setParallelism(BATCH_PARALLELISM), bytes)));
    }

    /** Its producers have work to lose: they take the MD5 of each record. */
    static void hashed(StreamExecutionEnvironment job, long bytes) {
        digest(byNumber(records(job.setParallelism(BATCH_PARALLELISM), bytes).map(new Hash())));
    }

    static void broadcast(StreamExecutionEnvironment job, long bytes) {
        digest(records(job.setParallelism(BATCH_PARALLELISM), bytes).broadcast());
    }

    /** Each TaskManager has a producer and a consumer, so Netty sends half of the records over TCP. */
    static void stream(StreamExecutionEnvironment job, long bytes) {
        digest(byNumber(records(job.setParallelism(2), bytes)));
    }

    /** Each of two producers pauses for 0.1 ms before a record, and then stamps it with the time. */
    static void paced(StreamExecutionEnvironment job, int bufferMillis) {
        DataStream<byte[]> stamped = records(
                        job.setParallelism(2).setBufferTimeout(bufferMillis), PACED_RECORDS * RECORD_BYTES)
                .map(record -> {
                    LockSupport.parkNanos(PACE_NANOS);
                    ByteBuffer.wrap(record).putLong(RECORD_BYTES - Long.BYTES, System.nanoTime());
                    return record;
                });
        digest(byNumber(stamped).map(new Latency()));
    }

    private static DataStream<byte[]> records(StreamExecutionEnvironment job, long bytes) {
        return job.fromSequence(1, bytes / RECORD_BYTES).map(number -> {
            ByteBuffer record = ByteBuffer.allocate(RECORD_BYTES).putLong(number);
            long random = number;
            for (int word = 0; word < RANDOM_WORDS; word++) {
                random = (random ^ random >>> 31) * 0x9E3779B97F4A7C15L + 1;
                record.putLong(random);
            }
            return record.array();
        });
    }

    private static DataStream<byte[]> byNumber(DataStream<byte[]> records) {
        return records.partitionCustom(
                (Long number, int count) -> (int) (number % count),
                record -> ByteBuffer.wrap(record).getLong());
    }

    private static void digest(DataStream<byte[]> records) {
        // Set on the operator, the parallelism is not the batch scheduler's to choose.
        int parallelism = records.getExecutionEnvironment().getParallelism();
        records.map(new Digest())
                .setParallelism(parallelism)
                .sinkTo(new DiscardingSink<>())
                .setParallelism(parallelism);
    }

    private static final class Hash extends RichMapFunction<byte[], byte[]> {
        private static final long serialVersionUID = 1;

        private transient MessageDigest md5;

        @Override
        public void open(OpenContext context) throws Exception {
            md5 = MessageDigest.getInstance("MD5");
        }

        @Override
        public byte[] map(byte[] record) {
            byte[] hash = md5.digest(record);
            System.arraycopy(hash, 0, record, Long.BYTES, hash.length);
            return record;
        }
    }

    private static final class Latency extends RichMapFunction<byte[], byte[]> {
        private static final long serialVersionUID = 1;

        private final ListAccumulator<Long> nanos = new ListAccumulator<>();

        @Override
        public void open(OpenContext context) {
            getRuntimeContext().addAccumulator(LATENCIES, nanos);
        }

        @Override
        public byte[] map(byte[] record) {
            ByteBuffer words = ByteBuffer.wrap(record);
            // A producer's first records wait for the consumers to start, which is not the way's latency.
            if ((words.getLong(0) - 1) % (PACED_RECORDS / 2) >= PACED_RECORDS / 10) {
                nanos.add(System.nanoTime() - words.getLong(RECORD_BYTES - Long.BYTES));
            }
            return record;
        }
    }

    private static final class Digest extends RichMapFunction<byte[], Boolean> {
        private static final long serialVersionUID = 1;

        private final LongCounter count = new LongCounter();
        private final LongCounter sum = new LongCounter();

        @Override
        public void open(OpenContext context) throws InterruptedException {
            consumerCame.countDown();
            lossOver.await();
            getRuntimeContext().addAccumulator("count", count);
            getRuntimeContext().addAccumulator("sum", sum);
        }

        @Override
        public Boolean map(byte[] record) {
            ByteBuffer words = ByteBuffer.wrap(record);
            count.add(1);
            sum.add(words.getLong(0) ^ words.getLong(Long.BYTES) ^ words.getLong(RANDOM_WORDS * Long.BYTES));
            return true;
        }
    }
}
