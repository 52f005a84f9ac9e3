package io.shuttle.transport;

import java.io.Serializable;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The host and TCP port of a worker, or a name that stands for several. See {@link Members}. */
public final class WorkerAddress implements Serializable {
    private static final long serialVersionUID = 1;
    private static final int DEFAULT_PORT = 7460;
    private static final int MAX_PORT = 65535;
    private static final Pattern FORM = Pattern.compile("([a-z0-9._-]+|\\[[a-z0-9:.%]+\\])(?::([0-9]{1,5}))?");

    private static final Pattern LITERAL = Pattern.compile("[0-9.]+|\\[.*");

    private final String host;
    private final int port;
    /** The configured host that led here. It has no part in equality. */
    private final String origin;

    private WorkerAddress(String host, int port, String origin) {
        this.origin = origin;
        this.host = host;
        this.port = port;
    }

    /** Parses addresses between commas or spaces. It keeps their order and drops repeats. */
    public static List<WorkerAddress> parseList(String text) {
        Set<WorkerAddress> workers = new LinkedHashSet<>();
        for (String item : text.split("[,\\s]+")) {
            if (!item.isEmpty()) {
                workers.add(parse(item));
            }
        }
        if (workers.isEmpty()) {
            throw new IllegalArgumentException("the list is empty; write HOST:PORT,HOST:PORT,...");
        }
        return List.copyOf(workers);
    }

    /** Parses {@code HOST}, {@code HOST:PORT} or {@code [IPV6]:PORT}. */
    public static WorkerAddress parse(String text) {
        String address = text.toLowerCase(Locale.ROOT);
        Matcher matcher = FORM.matcher(address);
        if (!matcher.matches()) {
            String advice = address.startsWith("unix:")
                    ? "is a Unix socket, and the JVM client speaks only TCP; give the worker's HOST:PORT"
                    : "is not HOST, HOST:PORT or [IPV6]:PORT";
            throw new IllegalArgumentException(quote(text) + " " + advice);
        }
        int port = matcher.group(2) == null ? DEFAULT_PORT : Integer.parseInt(matcher.group(2));
        if (port < 1 || port > MAX_PORT) {
            throw new IllegalArgumentException(quote(text) + " has a port outside 1 to " + MAX_PORT);
        }
        return new WorkerAddress(matcher.group(1), port, matcher.group(1));
    }

    private static String quote(String text) {
        return "'" + text.replaceAll("\\p{Cc}", "?") + "'";
    }

    String host() {
        return host;
    }

    int port() {
        return port;
    }

    /** What the worker's certificate must be for. */
    String certifiedName() {
        return origin.replaceAll("^\\[|[\\].]$", "");
    }

    boolean isLiteral() {
        return LITERAL.matcher(host).matches();
    }

    /** The same port at one of the host's addresses. */
    WorkerAddress at(InetAddress address) {
        String text = address.getHostAddress();
        return new WorkerAddress(address instanceof Inet6Address ? "[" + text + "]" : text, port, origin);
    }

    InetSocketAddress resolve() {
        return new InetSocketAddress(host, port);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof WorkerAddress
                && host.equals(((WorkerAddress) other).host)
                && port == ((WorkerAddress) other).port;
    }

    @Override
    public int hashCode() {
        return 31 * host.hashCode() + port;
    }

    @Override
    public String toString() {
        return host + ":" + port;
    }
}
