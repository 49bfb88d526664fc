package aprt;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The files that the build tool last compiled in the copy, and how it ran their tests. */
final class Snapshot {
    /** What a build may read, as opposed to a log that a test leaves behind. */
    private static final Pattern INPUT =
            Pattern.compile("(.*/)?(src|\\.mvn)/.*|.*\\.(java|kts?|groovy|scala|gradle|xml|properties|toml)");

    final String id;
    final Map<String, TestJvm> jvms = new LinkedHashMap<>();
    private final Map<String, String> digests;

    private Snapshot(Json json) {
        id = json.string("id");
        digests = json.object("digests").toMap();
        json.list("jvms", Json.class).stream().map(TestJvm::new).filter(TestJvm::intact)
                .forEach(jvm -> jvms.put(jvm.name, jvm));
    }

    /** Empty if there is none, or if it is of another command. */
    static Snapshot load(Request request, List<String> command) throws IOException {
        Json json = Files.exists(file(request)) ? Json.parse(Files.readString(file(request))) : new Json();
        return new Snapshot(json.strings("key").equals(key(request, command)) ? json : new Json());
    }

    /** Before a build, which may be killed with half of the classes rewritten. */
    static void forget(Request request) throws IOException {
        Files.deleteIfExists(file(request));
    }

    static void save(Request request, List<String> command, Tree tree, Collection<TestJvm> jvms) throws IOException {
        Json json = new Json().with("id", UUID.randomUUID().toString()).with("key", key(request, command))
                .with("digests", Json.of(tree.digests))
                .with("jvms", jvms.stream().map(TestJvm::toJson).collect(Collectors.toList()));
        Path draft = Files.writeString(request.work.resolve("snapshot.new"), json.toString());
        Files.move(draft, file(request), StandardCopyOption.ATOMIC_MOVE);
    }

    private static Path file(Request request) {
        return request.work.resolve("snapshot.json");
    }

    private static List<String> key(Request request, List<String> command) {
        return List.of(request.root.toString(), System.getProperty("user.dir"), String.join(" ", command));
    }

    /** Inputs added, removed or edited since. */
    Set<String> changed(Tree tree) {
        Set<String> files = new TreeSet<>(digests.keySet());
        files.addAll(tree.digests.keySet());
        files.removeIf(file -> Objects.equals(digests.get(file), tree.digests.get(file)));
        files.removeIf(INPUT.asMatchPredicate().negate());
        return files;
    }

    /** Whether compiling this changed file by itself does all that a build would. */
    boolean compilesAlone(String file, Tree tree) {
        return file.endsWith(".java") && digests.containsKey(file) && tree.digests.containsKey(file)
                && Tree.sameConstants(digests.get(file), tree.digests.get(file));
    }
}
