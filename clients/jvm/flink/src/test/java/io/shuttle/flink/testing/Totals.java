package io.shuttle.flink.testing;

import java.util.List;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** Counts and sums numbers in checkpointed state, so that one that is lost or repeated shows in the job's results. */
public final class Totals extends RichMapFunction<Long, Long> implements CheckpointedFunction {
    private static final long serialVersionUID = 1;

    private final LongCounter count = new LongCounter();
    private final LongCounter sum = new LongCounter();
    private transient ListState<long[]> state;

    /** Ends the job in a vertex named "consumer". */
    public static void of(DataStream<Long> numbers) {
        numbers.map(new Totals()).name("consumer").sinkTo(new DiscardingSink<>());
    }

    /** For numbers in rising order, which are their own timestamps. */
    public static WatermarkStrategy<Long> watermarkAfterEachRecord() {
        return WatermarkStrategy.<Long>forGenerator(context -> new WatermarkGenerator<>() {
                    @Override
                    public void onEvent(Long number, long timestamp, WatermarkOutput output) {
                        output.emitWatermark(new Watermark(timestamp));
                    }

                    @Override
                    public void onPeriodicEmit(WatermarkOutput output) {}
                })
                .withTimestampAssigner((number, before) -> number);
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
        state = context.getOperatorStateStore().getListState(new ListStateDescriptor<>("totals", long[].class));
        for (long[] totals : state.get()) {
            count.add(totals[0]);
            sum.add(totals[1]);
        }
        getRuntimeContext().addAccumulator("count", count);
        getRuntimeContext().addAccumulator("sum", sum);
    }

    @Override
    public Long map(Long number) {
        count.add(1);
        sum.add(number);
        return number;
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
        state.update(List.of(new long[] {count.getLocalValue(), sum.getLocalValue()}));
    }
}
