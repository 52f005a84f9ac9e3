package io.shuttle.hdfs;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.protocol.HdfsConstants;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.security.UserGroupInformation;

/** Hadoop's namenodes and datanodes, and the ways to disturb them. MiniDFSCluster binds them all to 127.0.0.1. */
final class Cluster {
    private static final String NAMESERVICE = "shuttle";
    private static final int NONE = -1;

    /** Settings that shorten waits. None changes how bytes travel. */
    private static final Map<String, String> QUICK = Map.of(
            "dfs.heartbeat.interval", "1",
            "dfs.namenode.safemode.extension", "0",
            "dfs.datanode.scan.period.hours", "-1",
            "ipc.client.connect.retry.interval", "100",
            // Hadoop's client sleeps 400 ms if a file is not complete at once, which would flatter Shuttle's.
            "dfs.client.block.write.locateFollowingBlock.initial.delay.ms", "1",
            "dfs.client.block.write.locateFollowingBlock.retries", "15",
            // A few nodes on one machine look overloaded as soon as one of them is in use.
            "dfs.namenode.redundancy.considerLoad", "false");

    private final MiniDFSCluster nodes;
    private final Map<String, String> clientSettings = new HashMap<>();
    private final List<Integer> datanodePorts;
    private final Map<Integer, MiniDFSCluster.DataNodeProperties> stoppedDatanodes = new HashMap<>();
    private final boolean highlyAvailable;
    private int activeNamenode;
    private int stoppedNamenode = NONE;

    /** Starts the cluster. The realm is null for one without Kerberos. */
    Cluster(Path directory, int datanodes, int port, boolean highlyAvailable, Realm realm) throws IOException {
        this.highlyAvailable = highlyAvailable;
        clientSettings.put("dfs.replication", Integer.toString(Math.min(datanodes, 3)));
        nodes = new MiniDFSCluster.Builder(
                        configure(directory, realm), directory.resolve("dfs").toFile())
                .nnTopology(topology(port))
                .numDataNodes(datanodes)
                .storagesPerDatanode(1)
                .build();
        if (highlyAvailable) {
            nodes.transitionToActive(activeNamenode);
            describeNameservice();
        }
        datanodePorts = nodes.getDataNodes().stream().map(DataNode::getXferPort).toList();
        org.apache.hadoop.fs.Path temporary = new org.apache.hadoop.fs.Path("/tmp");
        fileSystem().mkdirs(temporary);
        fileSystem().setPermission(temporary, new FsPermission((short) 01777));
    }

    private Configuration configure(Path directory, Realm realm) {
        Configuration configuration = new HdfsConfiguration();
        configuration.set("hadoop.tmp.dir", directory.resolve("tmp").toString());
        configuration.setBoolean("dfs.permissions.enabled", true);
        // Test users have no account on this machine, so there are no groups to look up.
        configuration.set("hadoop.security.group.mapping", "org.apache.hadoop.security.NullGroupsMapping");
        QUICK.forEach(configuration::set);
        if (realm != null) {
            clientSettings.putAll(realm.clientSettings());
            realm.serverSettings().forEach(configuration::set);
        }
        clientSettings.forEach(configuration::set);
        UserGroupInformation.setConfiguration(configuration);
        return configuration;
    }

    private MiniDFSNNTopology topology(int port) {
        if (!highlyAvailable) {
            return MiniDFSNNTopology.simpleSingleNN(port, 0);
        }
        return new MiniDFSNNTopology()
                .addNameservice(new MiniDFSNNTopology.NSConf(NAMESERVICE)
                        .addNN(new MiniDFSNNTopology.NNConf("nn0").setIpcPort(port))
                        .addNN(new MiniDFSNNTopology.NNConf("nn1")));
    }

    private void describeNameservice() {
        clientSettings.put("dfs.nameservices", NAMESERVICE);
        clientSettings.put("dfs.ha.namenodes." + NAMESERVICE, "nn0,nn1");
        clientSettings.put("dfs.namenode.rpc-address." + NAMESERVICE + ".nn0", address(0));
        clientSettings.put("dfs.namenode.rpc-address." + NAMESERVICE + ".nn1", address(1));
        clientSettings.put(
                "dfs.client.failover.proxy.provider." + NAMESERVICE,
                "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider");
    }

    private String address(int namenode) {
        return "127.0.0.1:" + nodes.getNameNodePort(namenode);
    }

    String url() {
        return "hdfs://" + (highlyAvailable ? NAMESERVICE : address(0));
    }

    /** A client of the active namenode, as the superuser. */
    DistributedFileSystem fileSystem() throws IOException {
        return nodes.getFileSystem(activeNamenode);
    }

    void writeClientConfig(Path directory) throws IOException {
        Configuration core = new Configuration(false);
        Configuration hdfs = new Configuration(false);
        core.set("fs.defaultFS", url());
        clientSettings.forEach((name, value) -> (name.startsWith("dfs.") ? hdfs : core).set(name, value));
        Files.createDirectories(directory);
        writeXml(core, directory.resolve("core-site.xml"));
        writeXml(hdfs, directory.resolve("hdfs-site.xml"));
    }

    private static void writeXml(Configuration configuration, Path path) throws IOException {
        try (Writer output = Files.newBufferedWriter(path)) {
            configuration.writeXml(output);
        }
    }

    void stopDatanode(int number) {
        // MiniDFSCluster renumbers its datanodes at each stop, so they are found by port.
        List<Integer> running =
                nodes.getDataNodes().stream().map(DataNode::getXferPort).toList();
        int index = running.indexOf(datanodePorts.get(number));
        require(index != NONE, "the datanode is stopped already");
        stoppedDatanodes.put(number, nodes.stopDataNode(index));
    }

    void startDatanode(int number) throws IOException {
        require(stoppedDatanodes.containsKey(number), "the datanode is not stopped");
        nodes.restartDataNode(stoppedDatanodes.remove(number), true);
        nodes.waitActive();
        nodes.triggerBlockReports();
    }

    void stopNamenode() {
        require(stoppedNamenode == NONE, "a namenode is stopped already");
        nodes.shutdownNameNode(activeNamenode);
        stoppedNamenode = activeNamenode;
    }

    void startNamenode() throws IOException {
        require(stoppedNamenode != NONE, "no namenode is stopped");
        nodes.restartNameNode(stoppedNamenode, true);
        if (highlyAvailable && stoppedNamenode == activeNamenode) {
            nodes.transitionToActive(activeNamenode);
        }
        stoppedNamenode = NONE;
    }

    void failOver() throws IOException {
        int next = 1 - activeNamenode;
        require(highlyAvailable && stoppedNamenode != next, "there is no standby namenode");
        if (stoppedNamenode != activeNamenode) {
            nodes.transitionToStandby(activeNamenode);
        }
        nodes.transitionToActive(next);
        activeNamenode = next;
    }

    void setSpaceQuota(org.apache.hadoop.fs.Path directory, long bytes) throws IOException {
        fileSystem().setQuota(directory, HdfsConstants.QUOTA_DONT_SET, bytes);
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new IllegalStateException(otherwise);
        }
    }
}
