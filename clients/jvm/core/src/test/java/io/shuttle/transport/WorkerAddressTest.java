package io.shuttle.transport;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WorkerAddressTest {
    @Test
    void listsAreReadLeniently() {
        assertEquals(
                "[one:1, two.example:7460, [::1]:3]",
                WorkerAddress.parseList(" One:1 ,TWO.example\n[::1]:3,, one:1,").toString());
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                ", ,|the list is empty",
                "unix:/run/shuttle.sock|speaks only TCP",
                "host:0|port outside",
                "host:70000|port outside",
                "host:|is not HOST",
                "http://host:7460|is not HOST",
                "a:1;b:2|is not HOST",
                "::1|[IPV6]:PORT"
            })
    void mistakesAreNamed(String text, String expected) {
        String message = assertThrows(IllegalArgumentException.class, () -> WorkerAddress.parseList(text))
                .getMessage();
        assertTrue(message.contains(expected), message);
    }
}
