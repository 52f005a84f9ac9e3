package io.shuttle.read;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.fasterxml.jackson.databind.JsonNode;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Description;
import io.shuttle.protocol.Run;
import io.shuttle.testing.TestData;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

class LedgerTest {
    private static final Map<String, Integer> FLAGS =
            Map.of("last", Description.LAST, "continued", Description.CONTINUED);

    @TestFactory
    List<DynamicTest> sharedCases() {
        List<DynamicTest> tests = new ArrayList<>();
        for (JsonNode testCase : TestData.read("ledger.json").get("cases")) {
            tests.add(dynamicTest(testCase.get("name").asText(), () -> check(testCase)));
        }
        return tests;
    }

    private static void check(JsonNode testCase) {
        Ledger ledger = new Ledger();
        for (JsonNode stream : testCase.get("expected")) {
            String[] parts = stream.asText().split("/");
            ledger.expect(Integer.parseInt(parts[0]), Long.parseLong(parts[1]), 0);
        }
        for (int position = 0; position < testCase.get("listed").size(); position++) {
            ledger.offer(batch(testCase.get("listed").get(position).asText(), position));
        }
        String delivered = ledger.firstIncomplete() != null
                ? "null"
                : ledger.deliveryOrder().stream()
                        .map(batch -> Integer.toString(batch.index()))
                        .collect(Collectors.joining(",", "[", "]"));
        assertEquals(
                testCase.get("delivered").toString(),
                delivered,
                testCase.get("name").asText());
    }

    /** The index stands for the position in the listing. */
    private static Batch batch(String text, int position) {
        String[] parts = text.split("[/ ]");
        int flags = parts.length > 3 ? FLAGS.get(parts[3]) : 0;
        Description description = new Description(Integer.parseUnsignedInt(parts[2]), 1, 1, 1, flags, 0);
        Run run = new Run(0, 0, 0, Integer.parseInt(parts[0]), 0);
        return new Batch(run, position, 0, Long.parseLong(parts[1]), 0, description, 0);
    }
}
