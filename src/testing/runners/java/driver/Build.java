package aprt;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Answers a request with the user's build tool. */
abstract class Build {
    private static final int MOST_HANGS = 4;
    private static final int MAX_LOG = 4_000_000;
    /** As Maven, javac and kotlinc print them. */
    private static final List<Pattern> COMPILE_ERRORS = List.of(
            Pattern.compile("(?m)^\\[ERROR] (\\S.*\\.java):\\[(\\d+)(?:,\\d+)?] (.*(?:\\n(?:\\[ERROR])? {2,}\\S.*){0,6})"),
            Pattern.compile("(?m)^(\\S.*\\.java):(\\d+): error: (.*(?:\\n {2,}\\S.*){0,6})"),
            Pattern.compile("(?m)^(?:e:|\\[ERROR]) (?:file://)?(\\S.*\\.kt):(?: \\()?(\\d+)[:,] ?\\d+\\)?:? (.*)"));

    final List<String> command;
    final Request request;
    final Tree tree;
    final Results results;
    final Map<String, TestJvm> jvms = new LinkedHashMap<>();

    /** Classes in which something hung in a JVM that could not be asked what. */
    final List<String> silent = new ArrayList<>();

    Build(List<String> command, Request request, Tree tree) {
        this.command = command;
        this.request = request;
        this.tree = tree;
        results = new Results(request, tree);
    }

    static Build of(List<String> command, Request request, Tree tree) {
        return isGradle(command) ? new Gradle(command, request, tree) : new Maven(command, request, tree);
    }

    static boolean isGradle(List<String> command) {
        return command.stream().anyMatch(word -> word.matches("(.*[/\\\\])?gradlew?(\\.bat)?"));
    }

    /** The user's command with our settings. {@code only} is empty for the whole suite. */
    abstract ProcessBuilder prepare(List<String> only, List<String> excluded) throws IOException;

    /** Adds to {@link #results} and {@link #jvms}, and says whether nothing but tests or compilers objected. */
    abstract boolean collect(int code, String log, Watchdog watchdog) throws IOException;

    /** Whether the last attempt is void, because the tool proved unable to select tests as it was asked to. */
    boolean misunderstood() {
        return false;
    }

    /** Whether the tool came to its own end. Leaves a snapshot for the shortcut. */
    final boolean run(PrintStream out) throws IOException, InterruptedException {
        Snapshot before = Snapshot.load(request, command);
        Snapshot.forget(request);
        List<String> only = request.only == null || request.only.contains(Ids.BUILD) ? List.of() : request.only;
        List<String> hung = new ArrayList<>();
        boolean complete;
        boolean again;
        do {
            Watchdog watchdog = new Watchdog(request, tree);
            complete = attempt(prepare(only, hung), watchdog, out) && watchdog.hangs.isEmpty();
            again = false;
            for (Watchdog.Hang hang : watchdog.hangs) {
                results.add(Results.hang(hang.id, request.timeout, hang.trace), hang.jvm.folder());
                if (hang.properties.isEmpty() && Ids.isSetup(hang.id)) {
                    silent.add(hang.id);
                }
                again |= !hung.contains(hang.id) && hung.add(hang.id);
            }
        } while (misunderstood() || again && request.patient && hung.size() < MOST_HANGS);

        // A filtered run compiles every module, but tells only of those whose tests it ran.
        if (complete && results.compiled() && !only.isEmpty()
                && before.changed(tree).stream().allMatch(file -> file.endsWith(".java"))) {
            before.jvms.forEach((name, old) -> jvms.computeIfAbsent(name, unused -> old).classes.addAll(old.classes));
        }
        Snapshot.save(request, command, tree, jvms.values());
        return complete;
    }

    private boolean attempt(ProcessBuilder builder, Watchdog watchdog, PrintStream out)
            throws IOException, InterruptedException {
        Process process = builder.redirectErrorStream(true).start();
        process.getOutputStream().close();
        StringBuffer log = new StringBuffer();
        Thread reader = new Thread(() -> relay(process, out, log, watchdog));
        reader.setDaemon(true);
        reader.start();
        while (!process.waitFor(50, TimeUnit.MILLISECONDS)) {
            watchdog.look(process.toHandle());
        }
        // A process that a test left behind may hold the pipe open.
        reader.join(2_000);
        String text = log.toString();
        for (Pattern pattern : COMPILE_ERRORS) {
            for (Matcher error = pattern.matcher(text); process.exitValue() != 0 && error.find();) {
                String message = error.group(3).replaceAll("\n(\\[ERROR])? +", "\n  ");
                results.addCompileError(Path.of(error.group(1)), Long.parseLong(error.group(2)), message);
            }
        }
        return collect(process.exitValue(), text, watchdog);
    }

    private static void relay(Process process, PrintStream out, StringBuffer log, Watchdog watchdog) {
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(process.getInputStream()))) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                String plain = Trace.withoutColours(line);
                out.println(plain);
                watchdog.heard(plain);
                log.append(plain).append('\n');
                if (log.length() > MAX_LOG) {
                    log.delete(MAX_LOG / 4, MAX_LOG * 3 / 4);
                }
            }
        } catch (IOException error) {
            out.println("aprt: the rest of the output is lost: " + error);
        }
    }
}
