package io.shuttle.protocol;

/** The partitions and maps that a listing asks for. The ends are not included. */
public final class Ranges {
    public final int firstPartition;
    public final int endPartition;
    public final int firstMap;
    public final int endMap;

    public Ranges(int firstPartition, int endPartition, int firstMap, int endMap) {
        this.firstPartition = firstPartition;
        this.endPartition = endPartition;
        this.firstMap = firstMap;
        this.endMap = endMap;
    }
}
