package aprt;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Folds the invocations of each test method into one result, and reports them. */
final class Results {
    private static final int MAX_MESSAGE = 2_000;
    private static final int MAX_TEXT = 16_000;
    /** The later outcome wins when invocations differ. */
    private static final List<String> OUTCOMES = List.of("skipped", "passed", "failed");

    private final Request request;
    private final Tree tree;
    private final Map<String, Result> results = new LinkedHashMap<>();
    private final List<Json> errors = new ArrayList<>();
    private final List<String> diagnostics = new ArrayList<>();

    private static final class Result {
        private final Map<String, Set<Integer>> lines = new TreeMap<>();
        private String outcome = "skipped";
        private String trace = "";
        private Path folder;
        private double seconds;
        private int cases;
        private boolean hung;

        void cover(String file, int line) {
            lines.computeIfAbsent(file, unused -> new TreeSet<>()).add(line);
        }
    }

    Results(Request request, Tree tree) {
        this.request = request;
        this.tree = tree;
    }

    static Json invocation(String id, String outcome, double seconds, String trace) {
        return new Json().with("id", id).with("outcome", outcome).with("seconds", seconds).with("trace", trace);
    }

    static Json hang(String id, double seconds, String trace) {
        return invocation(id, "failed", seconds, trace).with("hung", true);
    }

    /** Takes an {@link #invocation}, perhaps with {@code lines} by {@code package/File.java}. */
    void add(Json invocation, Path folder) {
        Result result = results.computeIfAbsent(invocation.string("id"), id -> new Result());
        if (result.folder == null || OUTCOMES.indexOf(invocation.string("outcome")) > OUTCOMES.indexOf(result.outcome)) {
            result.outcome = invocation.string("outcome");
            result.trace = Trace.withoutColours(invocation.string("trace")).strip();
            result.folder = folder;
            result.hung = invocation.flag("hung");
        }
        result.cases += invocation.string("outcome").equals("skipped") ? 0 : 1;
        result.seconds += invocation.number("seconds");
        Json lines = invocation.object("lines");
        for (String path : lines.keys()) {
            int name = path.lastIndexOf('/') + 1;
            tree.source(path.substring(0, name).replace('/', '.'), path.substring(name), folder).ifPresent(file ->
                    lines.list(path, Number.class).forEach(line -> result.cover(file, line.intValue())));
        }
    }

    /** The file is null for an error that has no place. */
    void addCompileError(Path file, long line, String message) {
        boolean inside = file != null && file.startsWith(tree.root);
        String diagnostic = (inside ? tree.relative(file) + ":" + line + ": " : "") + message.strip();
        if (!diagnostics.contains(diagnostic)) {
            diagnostics.add(diagnostic);
            if (inside) {
                errors.add(new Json().with("file", tree.relative(file)).with("line", line));
            }
        }
    }

    /** Puts what is known of these classes' tests in the place of what was said of each whole class. */
    void refine(List<String> classes, Results tests) {
        if (tests.results.keySet().stream().anyMatch(tests::failed)) {
            classes.forEach(results::remove);
            results.putAll(tests.results);
        }
    }

    boolean compiled() {
        return diagnostics.isEmpty();
    }

    boolean anyFailed() {
        return !compiled() || results.keySet().stream().anyMatch(this::failed);
    }

    /** Whether a test of this class, or of one nested with it, failed. */
    boolean failedIn(String type) {
        return results.keySet().stream().anyMatch(id -> failed(id) && Ids.outermost(Ids.type(id)).equals(Ids.outermost(type)));
    }

    boolean failed(String id) {
        return results.containsKey(id) && results.get(id).outcome.equals("failed");
    }

    /** Whether the test ran, or its class failed before it could. */
    boolean explains(String id) {
        if (Ids.isSetup(id)) {
            return results.keySet().stream().anyMatch(other -> Ids.setup(other).equals(id));
        }
        return results.containsKey(id) || failed(Ids.setup(id)) || failed(Ids.of(Ids.outermost(Ids.type(id)), null));
    }

    void report() {
        if (compiled()) {
            request.emit(Request.event("collected").with("id", Ids.BUILD));
        } else {
            Json event = failure(String.join("\n", diagnostics), String.join("\n", diagnostics));
            errors.stream().limit(1).forEach(place -> place(event, place.string("file"), (int) place.number("line")));
            request.emit(event.with("id", Ids.BUILD).with("frames", errors.subList(0, Math.min(errors.size(), 20))));
        }
        Set<String> sound = setups(results.keySet().stream()
                .filter(id -> results.get(id).outcome.equals("passed")).collect(Collectors.toList()));
        sound.removeAll(setups(results.keySet().stream().filter(this::failed).collect(Collectors.toList())));
        sound.forEach(id -> request.emit(Request.event("collected").with("id", id)));
        results.forEach((id, result) -> {
            request.emit(Request.event("start").with("id", id));
            Json event = failed(id) ? failure(id, result) : Request.event("test").with("outcome", result.outcome);
            event.with("id", id).with("seconds", result.seconds).with("cases", result.cases);
            request.emit(event.with("lines", Json.of(result.lines)));
        });
    }

    private static Set<String> setups(Collection<String> ids) {
        Set<String> setups = new TreeSet<>();
        ids.forEach(id -> setups.addAll(List.of(Ids.setup(id), Ids.of(Ids.outermost(Ids.type(id)), null))));
        return setups;
    }

    private static Json failure(String message, String text) {
        return Request.event("test").with("outcome", "failed")
                .with("message", Trace.clip(message, MAX_MESSAGE)).with("text", Trace.clip(text, MAX_TEXT));
    }

    private Json failure(String id, Result result) {
        List<Trace.Frame> frames = Trace.frames(result.trace, tree, result.folder);
        Json event = failure(Trace.message(result.trace), result.trace).with("frames", Trace.places(result.trace, frames));
        // JaCoCo counts a line once it completes, which one that throws never does.
        if (!result.lines.isEmpty()) {
            frames.forEach(frame -> result.cover(frame.file, frame.line));
        }
        Optional<Trace.Frame> own = frames.stream()
                .filter(frame -> Ids.isSetup(id) || frame.method.equals(Ids.method(id))).findFirst();
        own.ifPresentOrElse(
                frame -> place(event, frame.file, frame.line),
                () -> tree.source(Ids.type(id), result.folder).ifPresent(file -> place(event, file, declared(id, file))));
        return event.with("hung", result.hung);
    }

    private int declared(String id, String file) {
        Pattern declaration = Pattern.compile("\\b(void|fun)\\s+`?" + Pattern.quote(Ids.method(id)) + "`?\\s*\\(");
        String[] lines = Tree.read(tree.root.resolve(file)).split("\n");
        return 1 + IntStream.range(0, lines.length).filter(at -> declaration.matcher(lines[at]).find()).findFirst().orElse(0);
    }

    private static void place(Json event, String file, int line) {
        event.with("file", file).with("line", line);
    }
}
