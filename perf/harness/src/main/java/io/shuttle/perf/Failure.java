package io.shuttle.perf;

/** A failure whose message says all that a user needs, so it is shown with no stack trace. */
final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1L;

    Failure(String format, Object... arguments) {
        super(format.formatted(arguments));
    }
}
