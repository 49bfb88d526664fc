package aprt;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A warm {@link Runner} for one module, started as the build tool starts its own, and replaced when it dies. */
final class Fork implements AutoCloseable {
    /** Loaded once: these hold no state of the project's, and need no other library. */
    private static final Pattern FRAMEWORKS = Pattern.compile("(junit|junit-(jupiter|platform|vintage)[a-z-]*"
            + "|opentest4j|apiguardian-api|hamcrest(-core|-library|-all)?|assertj-core"
            + "|mockito-(core|inline|junit-jupiter)|byte-buddy(-agent)?|objenesis)-\\d.*\\.jar");

    private final TestJvm jvm;
    private final String adapter;
    private final List<Path> shared = new ArrayList<>();
    private final List<Path> fresh = new ArrayList<>();
    private final ProcessBuilder builder;
    private Process process;
    private BufferedReader replies;

    Fork(TestJvm jvm, Request request) throws IOException {
        this.jvm = jvm;
        if (jvm.classPath.isEmpty()) {
            throw new NoShortcut("the build tool did not report the tests' class path (Surefire 2.22 and later do)");
        }
        if (jvm.jar("junit-platform-commons").or(() -> jvm.jar("junit")).isEmpty()) {
            throw new NoShortcut("the tests are not JUnit tests");
        }
        adapter = jvm.jar("junit-platform-commons").isPresent() ? "Junit5" : "Junit4";
        jvm.classPath.forEach(path -> (FRAMEWORKS.matcher(path.getFileName().toString()).matches() ? shared : fresh).add(path));
        shared.addAll(new Jars(jvm).platform());
        shared.add(compiled(adapter, shared, request));
        shared.add(Driver.home());
        // A warm JVM would otherwise drop the stack of an exception that it has thrown often.
        List<String> words = new ArrayList<>(List.of(jvm.launch.string("java"), "-ea", "-XX:-OmitStackTraceInFastThrow"));
        jvm.launch.strings("options").stream().filter(word -> !word.matches("-javaagent:.*jacoco.*")).forEach(words::add);
        words.addAll(List.of("-cp", TestJvm.join(shared), Runner.class.getName()));
        builder = new ProcessBuilder(words).directory(jvm.folder.toFile()).redirectError(ProcessBuilder.Redirect.DISCARD);
        builder.environment().putAll(jvm.launch.object("environment").toMap());
        start();
    }

    /** An adapter is compiled against the project's own version of the library that it calls. */
    private static Path compiled(String adapter, List<Path> jars, Request request) throws IOException {
        Path source = Driver.home().resolve("adapters").resolve(adapter + ".java");
        Path folder = request.work.resolve(adapter + Objects.hash(jars.toString(), Files.readString(source)));
        if (!Files.exists(folder)) {
            List<Path> classPath = new ArrayList<>(jars);
            classPath.add(Driver.home());
            Path draft = request.work.resolve("draft");
            try (Javac javac = new Javac(classPath)) {
                List<?> errors = javac.compile(List.of(source), List.of(), draft);
                if (!errors.isEmpty()) {
                    throw new NoShortcut(errors.get(0).toString());
                }
            }
            Files.move(draft, folder, StandardCopyOption.ATOMIC_MOVE);
        }
        return folder;
    }

    boolean suits(TestJvm other) {
        return jvm.classPath.equals(other.classPath)
                && jvm.launch.strings("options").equals(other.launch.strings("options"))
                && jvm.launch.object("environment").toMap().equals(other.launch.object("environment").toMap())
                && jvm.launch.object("properties").toMap().equals(other.launch.object("properties").toMap());
    }

    private void start() throws IOException {
        process = builder.start();
        replies = new BufferedReader(new InputStreamReader(process.getInputStream(), StandardCharsets.US_ASCII));
        send(new Json().with("adapter", adapter).with("properties", jvm.launch.object("properties")));
    }

    private void send(Json message) throws IOException {
        process.getOutputStream().write((message + "\n").getBytes(StandardCharsets.US_ASCII));
        process.getOutputStream().flush();
    }

    /** False if a test ended the JVM and the rest were given up. */
    boolean run(List<String> ids, Path overlay, List<Path> jacoco, Request request, Results results)
            throws IOException, InterruptedException {
        List<Path> classPath = new ArrayList<>(List.of(overlay));
        classPath.addAll(fresh);
        List<Path> own = new ArrayList<>(List.of(overlay));
        fresh.stream().filter(path -> path.startsWith(request.root)).forEach(own::add);
        Json order = new Json().with("classPath", TestJvm.join(classPath)).with("own", TestJvm.join(own))
                .with("stop", request.stop).with("timeout", request.timeout).with("setupTimeout", request.setupTimeout());
        if (!jacoco.isEmpty()) {
            List<Path> jars = new ArrayList<>(jacoco);
            jars.add(compiled("Jacoco", jacoco, request));
            order.with("jacoco", TestJvm.join(jars));
        }
        for (List<String> left = ids; !left.isEmpty();) {
            if (exchange(order.with("ids", left), results)) {
                return true;
            }
            List<String> rest = left.stream().filter(id -> !results.explains(id)).collect(Collectors.toList());
            if (!request.patient || rest.size() == left.size()) {
                return false;
            }
            left = rest;
        }
        return true;
    }

    private boolean exchange(Json order, Results results) throws IOException, InterruptedException {
        if (!process.isAlive()) {
            start();
        }
        send(order);
        String running = null;
        for (String line = replies.readLine(); line != null; line = replies.readLine()) {
            // Native code and child processes write to the same stream.
            int mark = line.indexOf(Runner.MARK);
            Json reply = mark < 0 ? new Json() : Json.parse(line.substring(mark + Runner.MARK.length()));
            running = reply.has("running") ? reply.string("running") : running;
            if (reply.has("outcome")) {
                results.add(reply, jvm.folder);
            }
            if (reply.has("error")) {
                close();
                throw new NoShortcut(reply.string("error"));
            }
            if (reply.flag("spent")) {
                close();
                start();
            }
            if (reply.has("finished")) {
                return reply.flag("finished");
            }
        }
        String cause = "The JVM ended during this test, with exit code " + process.waitFor();
        if (running == null) {
            throw new NoShortcut("the JVM for the tests did not start");
        }
        results.add(Results.invocation(running, "failed", 0, cause), jvm.folder);
        start();
        return false;
    }

    @Override
    public void close() {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly().onExit().join();
    }
}
