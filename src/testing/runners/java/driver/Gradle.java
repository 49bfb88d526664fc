package aprt;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Gradle, through an init script that sets up each test task and writes down what it does. */
final class Gradle extends Build {
    /** Without native code, the daemon that Gradle starts for one build cannot leave the process group. */
    private static final String NO_NATIVE = "-Dorg.gradle.native=false";
    private static final List<String> SETTINGS = List.of("--no-daemon", NO_NATIVE, "--continue", "--console=plain",
            "-Dorg.gradle.configuration-cache=false", "-Dorg.gradle.unsafe.configuration-cache=false",
            // Isolated projects need that cache, which forbids the init script's listeners.
            "-Dorg.gradle.isolated-projects=false", "-Dorg.gradle.unsafe.isolated-projects=false",
            "-Dorg.gradle.vfs.watch=false", "-Pkotlin.compiler.execution.strategy=in-process");

    private final Path events;

    Gradle(List<String> command, Request request, Tree tree) {
        super(command, request, tree);
        events = request.work.resolve("gradle.jsonl");
    }

    @Override
    ProcessBuilder prepare(List<String> only, List<String> excluded) throws IOException {
        Files.writeString(events, "");
        Json settings = new Json().with("events", events.toString())
                .with("toolOptions", System.getenv("JAVA_TOOL_OPTIONS"))
                .with("only", patterns(only)).with("excluded", patterns(excluded));
        Path file = Files.writeString(request.work.resolve("gradle.json"), settings.toString());
        List<String> words = new ArrayList<>(command);
        words.removeIf(word -> word.matches("-t|--(continuous|scan|fail-fast|(no-)?(daemon|continue)|console=.*"
                + "|configuration-cache|isolated-projects)"));
        words.addAll(SETTINGS);
        words.addAll(List.of("--init-script", Driver.home().resolve("aprt.gradle").toString()));
        ProcessBuilder builder = new ProcessBuilder(words);
        builder.environment().put("APRT_GRADLE", file.toString());
        // The daemon reads it only as a JVM option, and org.gradle.jvmargs is the user's.
        builder.environment().merge("JAVA_TOOL_OPTIONS", NO_NATIVE, (theirs, ours) -> theirs + " " + ours);
        return builder;
    }

    private static List<String> patterns(List<String> ids) {
        return ids.stream().map(id -> Ids.isSetup(id) ? Ids.type(id) : id.replace("::", ".")).collect(Collectors.toList());
    }

    @Override
    boolean collect(int code, String log, Watchdog watchdog) throws IOException {
        int unfinished = 0;
        boolean objected = false;
        for (String line : Files.readAllLines(events)) {
            Json event = Json.parse(line);
            String kind = event.string("event");
            if (kind.equals("task")) {
                jvms.putIfAbsent(event.string("name"), new TestJvm(event));
            } else if (kind.equals("start")) {
                unfinished++;
            } else if (kind.equals("test")) {
                unfinished--;
                TestJvm jvm = jvms.get(event.string("task"));
                jvm.classes.add(event.string("class"));
                String id = Ids.of(event.string("class"), event.string("name"));
                if (watchdog.hangs.stream().noneMatch(hang -> hang.id.equals(id))) {
                    results.add(event.with("id", id), jvm.folder);
                }
            } else {
                objected |= !event.flag("compiles");
            }
        }
        return unfinished == 0 && !objected && (code == 0 || !results.compiled());
    }
}
