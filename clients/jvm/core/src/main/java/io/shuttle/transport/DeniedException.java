package io.shuttle.transport;

import io.shuttle.ShuttleException;

/** A worker has denied the application access, or has a certificate that the application does not trust. */
public final class DeniedException extends ShuttleException {
    private static final long serialVersionUID = 1;

    DeniedException(String message) {
        super(message);
    }
}
