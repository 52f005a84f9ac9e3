package io.shuttle.hdfs;

import org.apache.hadoop.fs.Path;

/**
 * The commands on standard input. Each is answered, once it has taken effect, by one line: "ok", perhaps with a result
 * after a space, or "error" and the reason.
 *
 * <pre>
 * stop-datanode NUMBER     cuts its connections; the namenode goes on listing it. Numbers start at 0.
 * start-datanode NUMBER    brings it back, with its blocks, on its old port
 * stop-namenode            stops the active namenode
 * start-namenode           brings the stopped namenode back on its old port
 * fail-over                makes the other namenode the active one
 * quota PATH BYTES         limits a directory's space, replicas included
 * write PATH WRITERS FILES BYTES REPLICATION
 *                          has each writer write FILES files through Hadoop's client; answers with nanoseconds
 * </pre>
 */
final class Commands {
    private final Cluster cluster;

    Commands(Cluster cluster) {
        this.cluster = cluster;
    }

    String answer(String line) {
        try {
            return ("ok " + run(line.strip().split("\\s+"))).strip();
        } catch (Exception problem) {
            return "error " + problem.toString().lines().findFirst().orElse("");
        }
    }

    private String run(String[] words) throws Exception {
        switch (words[0]) {
            case "stop-datanode" -> cluster.stopDatanode(Integer.parseInt(words[1]));
            case "start-datanode" -> cluster.startDatanode(Integer.parseInt(words[1]));
            case "stop-namenode" -> cluster.stopNamenode();
            case "start-namenode" -> cluster.startNamenode();
            case "fail-over" -> cluster.failOver();
            case "quota" -> cluster.setSpaceQuota(new Path(words[1]), Long.parseLong(words[2]));
            case "write" -> {
                return Long.toString(write(words));
            }
            default -> throw new IllegalArgumentException("unknown command: " + words[0]);
        }
        return "";
    }

    private long write(String[] words) throws Exception {
        WriteLoad load = new WriteLoad(
                new Path(words[1]),
                Integer.parseInt(words[2]),
                Integer.parseInt(words[3]),
                Long.parseLong(words[4]),
                Short.parseShort(words[5]));
        return load.nanosecondsOn(cluster.fileSystem());
    }
}
