package io.shuttle.perf;

import java.util.List;
import java.util.function.Function;

/** Finds what a user named on the command line. */
final class Names {
    private Names() {}

    static <T> T find(String name, List<T> choices, Function<T, String> nameOf) {
        List<String> names = choices.stream().map(nameOf).toList();
        if (!names.contains(name)) {
            throw new Failure("'%s' is not one of %s", name, names);
        }
        return choices.get(names.indexOf(name));
    }
}
