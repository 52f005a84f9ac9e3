package io.shuttle.perf;

import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.OutputStream;

/** Java objects on the private pipes between this program and its child JVMs. */
final class Messages {
    private Messages() {}

    static void write(OutputStream pipe, Object message) throws IOException {
        ObjectOutputStream objects = new ObjectOutputStream(pipe);
        objects.writeObject(message);
        objects.flush();
    }

    static Object read(InputStream pipe) throws IOException, ClassNotFoundException {
        return new ObjectInputStream(pipe).readObject();
    }
}
