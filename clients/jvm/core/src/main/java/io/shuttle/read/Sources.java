package io.shuttle.read;

import io.shuttle.Shuffle;
import io.shuttle.storage.SharedFiles;
import io.shuttle.transport.Link;
import io.shuttle.transport.Links;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Roster;
import io.shuttle.transport.Transport;

/** Where one reader can get runs from. Its locator and its fetchers share it. */
final class Sources {
    final Transport transport;
    final Shuffle shuffle;
    final Patience patience;
    final Roster roster;
    final SharedFiles files;

    /** For listings, which hold no connection between calls. */
    final Links links;

    Sources(Transport transport, Shuffle shuffle, Patience patience) {
        this.transport = transport;
        this.shuffle = shuffle;
        this.patience = patience;
        this.roster = new Roster(transport, shuffle);
        this.files = new SharedFiles(transport, shuffle, patience);
        this.links = newLinks();
    }

    Links newLinks() {
        return new Links(roster, Link.Purpose.READ, patience);
    }
}
