package io.shuttle.flink;

import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;

/** A job asks for something that Shuttle cannot do as it is set up. It fails at once, whatever its restart strategy. */
@ThrowableAnnotation(ThrowableType.NonRecoverableError)
public final class JobRefusedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public JobRefusedException(String message) {
        super(message);
    }
}
