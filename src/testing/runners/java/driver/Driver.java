package aprt;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Runs the tests that aprt asks for in a scratch copy of a Maven or Gradle project, and reports on each as JSON Lines.
 *
 * <p>{@code run COMMAND...} answers the request that {@code APRT_REQUEST} names. {@code serve COMMAND...} answers one
 * for each path on stdin, and prints its exit code. {@code advise COMMAND...} says what is missing, if anything.
 */
public final class Driver {
    private static final int INCOMPLETE = 2;
    private static final ScheduledExecutorService PULSE = Executors.newSingleThreadScheduledExecutor();

    private final List<String> command;
    private final Shortcut shortcut;
    private final PrintStream log;

    private Driver(List<String> command, Shortcut shortcut, PrintStream log) {
        this.command = command;
        this.shortcut = shortcut;
        this.log = log;
    }

    public static void main(String[] arguments) {
        int code = INCOMPLETE;
        List<String> command = List.of(arguments).subList(Math.min(1, arguments.length), arguments.length);
        try (Shortcut shortcut = new Shortcut(command)) {
            if (!command.isEmpty() && arguments[0].equals("serve")) {
                code = new Driver(command, shortcut, System.err).serve();
            } else if (!command.isEmpty() && arguments[0].equals("run") && System.getenv("APRT_REQUEST") != null) {
                code = new Driver(command, shortcut, System.out).answer(System.getenv("APRT_REQUEST"));
            } else if (!command.isEmpty() && arguments[0].equals("advise")) {
                System.out.print(new Jars(null).jacoco().isEmpty() ? Jars.jacocoAdvice(command) : "");
                code = 0;
            } else {
                System.err.println("usage: [APRT_REQUEST=FILE] aprt.Driver run|serve|advise COMMAND...");
            }
        } catch (IOException error) {
            System.err.println("aprt: " + error.getMessage());
        } catch (InterruptedException | RuntimeException error) {
            error.printStackTrace();
        } finally {
            System.exit(code);
        }
    }

    /** The folder of our classes, which also holds the adapters' sources and Gradle's scripts. */
    static Path home() {
        try {
            return Path.of(Driver.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        } catch (URISyntaxException error) {
            throw new IllegalStateException(error);
        }
    }

    private int serve() throws IOException, InterruptedException {
        PrintStream codes = System.out;
        // Annotation processors run in this JVM, and may print.
        System.setOut(System.err);
        BufferedReader paths = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String path = paths.readLine(); path != null; path = paths.readLine()) {
            codes.println(answer(path));
        }
        return 0;
    }

    private int answer(String path) throws IOException, InterruptedException {
        Request request = new Request(Path.of(path));
        Results results = tryShortcut(request, reason -> log.println("aprt: using the build tool: " + reason));
        boolean complete = true;
        if (results == null) {
            Build build = Build.of(command, request, new Tree(request.root));
            complete = build.run(log);
            results = build.results;
            // Our own runner can tell which test hangs.
            Results named = request.patient && !build.silent.isEmpty()
                    ? tryShortcut(request.only(build.silent), log::println)
                    : null;
            if (named != null) {
                results.refine(build.silent, named);
            }
            // Only the shortcut measures coverage, and by now it may know the class path.
            Results covered = request.coverage && results.compiled()
                    ? tryShortcut(request, reason -> adviseNoCoverage(request, reason))
                    : null;
            complete |= covered != null;
            results = covered == null ? results : covered;
        }
        if (request.coverage && !results.compiled()) {
            adviseNoCoverage(request, "the project does not compile");
        }
        results.report();
        if (!complete) {
            return INCOMPLETE;
        }
        request.emit(Request.event("done").with("leaks", List.of()));
        return results.anyFailed() ? 1 : 0;
    }

    private static void adviseNoCoverage(Request request, String reason) {
        String line = reason.lines().findFirst().orElse("");
        request.emit(Request.event("advice").with("message", "there is no coverage to rank suspects by: " + line));
    }

    /** Null if the build tool must answer. {@code refused} hears why, unless the whole suite was asked for. */
    private Results tryShortcut(Request request, Consumer<String> refused) throws InterruptedException {
        if (request.only == null) {
            return null;
        }
        // The runner has its own clock. The pulse ends at last in case that, too, is stuck.
        long end = System.nanoTime() + (long) (1e9 * (request.setupTimeout() + request.timeout * request.only.size()));
        Future<?> pulse = PULSE.scheduleWithFixedDelay(() -> {
            if (System.nanoTime() < end) {
                request.busy();
            }
        }, 250, 250, TimeUnit.MILLISECONDS);
        try {
            return shortcut.run(request, new Tree(request.root));
        } catch (IOException error) {
            refused.accept(Objects.toString(error.getMessage(), error.toString()));
            return null;
        } finally {
            pulse.cancel(false);
        }
    }
}
