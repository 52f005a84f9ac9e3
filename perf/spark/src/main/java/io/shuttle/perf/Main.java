package io.shuttle.perf;

import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;

/** The command line. */
@Command(
        name = "shuttle-perf",
        description = "Compares stock Spark with Spark on Shuttle.",
        subcommands = {Demo.class, Bench.class, Shares.class, Check.class},
        showDefaultValues = true,
        scope = ScopeType.INHERIT)
public final class Main {
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    private boolean help;

    private Main() {}

    public static void main(String[] arguments) {
        CommandLine commandLine = new CommandLine(new Main())
                .registerConverter(Contender.class, Contender::named)
                .registerConverter(Job.class, Jobs::named)
                .setExecutionExceptionHandler(Main::report);
        System.exit(commandLine.execute(arguments));
    }

    private static int report(Exception error, CommandLine command, ParseResult parsed) throws Exception {
        if (!(error instanceof Failure)) {
            throw error;
        }
        command.getErr().println("error: " + error.getMessage());
        return 1;
    }
}
