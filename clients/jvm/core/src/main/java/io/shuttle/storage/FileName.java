package io.shuttle.storage;

import io.shuttle.protocol.Run;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Names a spill file among those of one shuffle. */
final class FileName {
    private static final Pattern FORM = Pattern.compile("([0-9a-f]{16})-([0-9a-f]{16})\\.spill");

    final String directory;
    final long workerId;
    final long segment;

    private FileName(String directory, long workerId, long segment) {
        this.directory = directory;
        this.workerId = workerId;
        this.segment = segment;
    }

    /** The file of a run that has a location. */
    static FileName of(Run run) {
        return new FileName(run.location().directory(), run.location().workerId(), run.segment());
    }

    /** Returns null for any other name, such as that of a file still being written. */
    static FileName parse(String directory, String name) {
        Matcher parts = FORM.matcher(name);
        if (!parts.matches()) {
            return null;
        }
        return new FileName(
                directory, Long.parseUnsignedLong(parts.group(1), 16), Long.parseUnsignedLong(parts.group(2), 16));
    }

    static String shuffleUrl(String directory, long shuffle) {
        return String.format("%s/%016x", directory, shuffle);
    }

    String url(long shuffle) {
        return String.format("%s/%016x-%016x.spill", shuffleUrl(directory, shuffle), workerId, segment);
    }

    @Override
    public boolean equals(Object other) {
        if (!(other instanceof FileName)) {
            return false;
        }
        FileName name = (FileName) other;
        return segment == name.segment && workerId == name.workerId && directory.equals(name.directory);
    }

    @Override
    public int hashCode() {
        return 31 * Long.hashCode(workerId) + Long.hashCode(segment);
    }
}
