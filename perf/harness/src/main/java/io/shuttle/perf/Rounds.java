package io.shuttle.perf;

/** How many times each contender runs each query: first untimed, then timed. */
record Rounds(int warmUps, int runs) {
    Rounds {
        if (warmUps < 0 || runs < 1) {
            throw new Failure("--warm-ups must be at least 0, and --runs at least 1");
        }
    }
}
