package io.shuttle;

import java.io.IOException;

/** A failure that the client has stopped retrying. It says nothing about data being lost. */
public class ShuttleException extends IOException {
    private static final long serialVersionUID = 1;

    public ShuttleException(String message) {
        super(message);
    }

    public ShuttleException(String message, Throwable cause) {
        super(message, cause);
    }
}
