package io.shuttle.hdfs;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.apache.kerby.kerberos.kerb.KrbException;
import org.apache.kerby.kerberos.kerb.server.SimpleKdcServer;

/** A running KDC, with one keytab that holds every principal. */
final class Realm {
    private static final String NAME = "SHUTTLE.TEST";
    static final String WORKER = "shuttle@" + NAME;
    static final String READER = "reader@" + NAME;
    private static final String HDFS = "hdfs/localhost@" + NAME;
    private static final String WEB = "HTTP/localhost@" + NAME;

    private final Path directory;

    Realm(Path directory) throws IOException, KrbException {
        this.directory = Files.createDirectory(
                directory, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        int port = freePort();
        SimpleKdcServer kdc = new SimpleKdcServer();
        kdc.setWorkDir(directory.toFile());
        kdc.setKdcRealm(NAME);
        kdc.setKdcHost("127.0.0.1");
        kdc.setAllowUdp(false);
        kdc.setKdcTcpPort(port);
        kdc.init();
        kdc.start();
        kdc.createAndExportPrincipals(keytab().toFile(), WORKER, READER, HDFS, WEB);
        writeKrb5Config(port);
        System.setProperty("java.security.krb5.conf", krb5Config().toString());
    }

    private static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    private void writeKrb5Config(int port) throws IOException {
        Files.writeString(krb5Config(), """
                [libdefaults]
                  default_realm = %1$s
                  dns_lookup_kdc = false
                  dns_lookup_realm = false
                  udp_preference_limit = 1
                  default_tkt_enctypes = aes128-cts-hmac-sha1-96
                  default_tgs_enctypes = aes128-cts-hmac-sha1-96

                [realms]
                  %1$s = {
                    kdc = 127.0.0.1:%2$d
                  }
                """.formatted(NAME, port));
    }

    Path krb5Config() {
        return directory.resolve("krb5.conf");
    }

    Path keytab() {
        return directory.resolve("all.keytab");
    }

    Map<String, String> clientSettings() {
        return Map.of(
                "hadoop.security.authentication", "kerberos",
                "dfs.namenode.kerberos.principal", HDFS,
                "dfs.data.transfer.protection", "authentication");
    }

    Map<String, String> serverSettings() {
        return Map.of(
                "dfs.namenode.keytab.file",
                keytab().toString(),
                "dfs.datanode.keytab.file",
                keytab().toString(),
                "dfs.datanode.kerberos.principal",
                HDFS,
                "dfs.web.authentication.kerberos.principal",
                WEB,
                "dfs.block.access.token.enable",
                "true",
                // Otherwise datanodes insist on HTTPS for web pages that nothing here uses.
                "ignore.secure.ports.for.testing",
                "true");
    }
}
