package io.shuttle.transport;

import java.net.InetAddress;
import java.net.UnknownHostException;

/** Finds all the addresses of a host name. It may block. */
public interface Resolver {
    Resolver SYSTEM = InetAddress::getAllByName;

    InetAddress[] resolve(String host) throws UnknownHostException;
}
