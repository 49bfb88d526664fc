package aprt;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Times tests from outside the build tool, by thread dumps, and ends a JVM in which one hangs. */
final class Watchdog {
    /** After this long with no output and no new test, aprt is left to judge the silence. */
    private static final double PATIENCE = 120;
    /** Also the least age at which a JVM is asked: the signal that asks would kill one that is starting. */
    private static final double LEAST_INTERVAL = 1.5;
    /** Where a JVM cannot be asked, a class hangs once it has been silent for as long as this many tests may take. */
    private static final int SILENT_TESTS = 2;
    private static final Pattern CALLS_A_TEST = Pattern.compile("\\bat org\\.junit\\.\\S*(\\.invokeTestMethod"
            + "|InvokeMethod\\.evaluate|DynamicTestTestDescriptor\\.execute)\\(|\\bat junit\\.framework\\.TestCase\\.runTest\\("
            + "|\\bat org\\.testng\\.\\S*\\.invokeMethod\\(");
    private static final Pattern CALLS_A_FIXTURE = Pattern.compile("\\bat org\\.(junit|testng)\\.");
    private static final Pattern ANNOUNCEMENT = Pattern.compile("(?:\\[INFO] )?Running ([\\w.$]+)");

    final List<Hang> hangs = new ArrayList<>();
    private final Request request;
    private final Tree tree;
    private final Map<Long, Watch> watches = new LinkedHashMap<>();
    private volatile double progress = now();
    private volatile String announced;

    static final class Hang {
        final String id;
        final String trace;
        final Jvm jvm;
        final Map<String, String> properties;

        Hang(String id, String trace, Jvm jvm, Map<String, String> properties) {
            this.id = id;
            this.trace = trace;
            this.jvm = jvm;
            this.properties = properties;
        }
    }

    private static final class Watch {
        private final Jvm jvm;
        private double asked = now();
        private Map<String, Double> runningSince = Map.of();

        Watch(Jvm jvm) {
            this.jvm = jvm;
        }
    }

    Watchdog(Request request, Tree tree) {
        this.request = request;
        this.tree = tree;
    }

    private static double now() {
        return System.nanoTime() / 1e9;
    }

    List<Jvm> jvms() {
        return watches.values().stream().map(watch -> watch.jvm).collect(Collectors.toList());
    }

    /** By the property {@code sun.java.command}. */
    Optional<Jvm> started(String command) {
        return jvms().stream().filter(jvm -> String.join(" ", jvm.arguments).endsWith(command)).findFirst();
    }

    void heard(String line) {
        progress = now();
        Matcher running = ANNOUNCEMENT.matcher(line);
        if (running.matches()) {
            announced = running.group(1);
        }
    }

    void look(ProcessHandle tool) throws IOException, InterruptedException {
        notice(tool);
        Runnable noticeForks = () -> tool.descendants().forEach(this::notice);
        noticeForks.run();
        for (Watch watch : List.copyOf(watches.values())) {
            boolean due = now() - watch.asked > Math.max(LEAST_INTERVAL, request.timeout / 4);
            // Maven's own JVM runs tests only if it forks none, and Gradle's never do.
            if (due && watch.jvm.process.isAlive() && !watch.jvm.isGradle()
                    && (watch.jvm.process.pid() != tool.pid() || watches.size() == 1)) {
                // A fork can come and go in the time that a thread dump takes.
                examine(watch, noticeForks);
            }
        }
        if (now() - progress < PATIENCE + request.setupTimeout()) {
            request.busy();
        }
    }

    private void notice(ProcessHandle process) {
        if (!watches.containsKey(process.pid())) {
            process.info().command().map(Path::of).filter(path -> path.endsWith("java") || path.endsWith("java.exe"))
                    .map(java -> new Jvm(process, java))
                    // Between fork and exec, a child looks like its parent.
                    .filter(jvm -> watches.values().stream().noneMatch(
                            other -> other.jvm.process.isAlive() && other.jvm.arguments.equals(jvm.arguments)))
                    .ifPresent(jvm -> watches.put(process.pid(), new Watch(jvm)));
        }
    }

    private void examine(Watch watch, Runnable meanwhile) throws IOException, InterruptedException {
        Map<String, Double> running = new HashMap<>();
        String dump = watch.jvm.threads(request.work, meanwhile);
        // Asking needs a socket in /tmp itself, which is not writable if the project lies there.
        double silence = SILENT_TESTS * request.timeout;
        if (!dump.contains("\n\tat ") && announced != null && !watch.jvm.surefireFiles.isEmpty()
                && watch.jvm.process.isAlive() && now() - progress > silence) {
            end(new Hang(Ids.of(announced, null), Trace.timeout(silence), watch.jvm, Map.of()));
        }
        for (String thread : dump.split("\n\n")) {
            String id = testIn(thread, watch.jvm.folder());
            if (id == null) {
                continue;
            }
            running.put(id, watch.runningSince.getOrDefault(id, now()));
            progress = Math.max(progress, running.get(id));
            double limit = Ids.isSetup(id) ? request.setupTimeout() : request.timeout;
            if (now() - running.get(id) >= limit) {
                String trace = Trace.timeout(limit) + thread.substring(thread.indexOf("\n\tat "));
                end(new Hang(id, trace, watch.jvm, watch.jvm.properties(request.work)));
                break;
            }
        }
        watch.runningSince = running;
        watch.asked = now();
    }

    private void end(Hang hang) {
        hangs.add(hang);
        hang.jvm.process.descendants().forEach(ProcessHandle::destroyForcibly);
        hang.jvm.process.destroyForcibly();
    }

    /** The id of what the thread runs, or null if it is not in a test or a fixture. */
    private String testIn(String thread, Path folder) {
        Matcher caller = CALLS_A_TEST.matcher(thread);
        boolean isTest = caller.find();
        List<Trace.Frame> frames = Trace.frames(isTest ? thread.substring(0, caller.start()) : thread, tree, folder);
        if (frames.isEmpty() || !isTest && !CALLS_A_FIXTURE.matcher(thread).find()) {
            return null;
        }
        Trace.Frame frame = frames.get(0);
        // A stack names the class that declares a test, not the one that inherits it.
        String name = frame.type.replaceFirst(".*[.$]", "");
        boolean inherited = Pattern.compile("\\b(abstract\\s+class|interface)\\s+" + name + "\\b")
                .matcher(Tree.read(tree.root.resolve(frame.file))).find();
        String method = frame.method.replaceFirst("^lambda\\$(.*)\\$\\d+$", "$1");
        return Ids.of(inherited && announced != null ? announced : frame.type, isTest ? method : null);
    }
}
