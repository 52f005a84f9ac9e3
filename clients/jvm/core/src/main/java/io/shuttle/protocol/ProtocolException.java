package io.shuttle.protocol;

import java.io.IOException;

/** Received bytes are damaged, or break the protocol. */
public final class ProtocolException extends IOException {
    private static final long serialVersionUID = 1;

    public ProtocolException(String message) {
        super(message);
    }
}
