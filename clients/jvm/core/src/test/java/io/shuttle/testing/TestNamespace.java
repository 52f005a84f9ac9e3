package io.shuttle.testing;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** A network namespace at the far end of a virtual cable. It takes root and iproute2, so its tests are slow ones. */
public final class TestNamespace implements AutoCloseable {
    private final int number = ThreadLocalRandom.current().nextInt(1 << 16);
    private final String name = "shuttle" + number;

    public TestNamespace() throws IOException {
        Command.run("ip", "netns add " + name);
        Command.run("ip", "link add " + name + " type veth peer name far netns " + name);
        Command.run("ip", "address add " + address(1) + "/30 dev " + name);
        Command.run("ip", "link set " + name + " up");
        Command.run("ip", "-n " + name + " address add " + host() + "/30 dev far");
        Command.run("ip", "-n " + name + " link set far up");
    }

    /** The namespace's own address. */
    public String host() {
        return address(2);
    }

    /** In the range that is set aside for benchmarks. */
    private String address(int end) {
        return "198.18." + (number >> 8) + "." + ((number & 0xFC) + end);
    }

    List<String> launcher() {
        return List.of("ip", "netns", "exec", name);
    }

    @Override
    public void close() throws IOException {
        Command.run("ip", "link delete " + name);
        Command.run("ip", "netns delete " + name);
    }
}
