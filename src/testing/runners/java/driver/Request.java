package aprt;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;

/** What aprt asks for, and the report that answers it. */
final class Request {
    final Path root;
    final Path origin;
    final Path work;
    /** Null for the whole suite. */
    final List<String> only;
    final boolean coverage;
    final boolean stop;
    final boolean patient;
    final double timeout;
    /** It is not isolated. Another server takes those that are. */
    final boolean outside;
    private final Json json;
    private final Path report;
    private volatile long written = System.nanoTime();

    Request(Path file) throws IOException {
        this(Json.parse(Files.readString(file)));
    }

    private Request(Json json) throws IOException {
        this.json = json;
        root = Path.of(json.string("root")).toRealPath();
        origin = Path.of(json.string("origin"));
        work = Files.createDirectories(Path.of(json.string("work"))).toRealPath();
        only = json.has("only") ? json.strings("only") : null;
        coverage = json.flag("coverage");
        stop = json.flag("stop");
        patient = json.flag("patient");
        timeout = json.number("timeout");
        outside = json.flag("outside");
        report = Path.of(json.string("report"));
    }

    /** The same for these tests alone. */
    Request only(List<String> ids) throws IOException {
        return new Request(Json.parse(json.with("only", ids).toString()));
    }

    /** Seconds for a class to set itself up, which may mean starting a whole application. */
    double setupTimeout() {
        return Math.max(30, 3 * timeout);
    }

    static Json event(String kind) {
        return new Json().with("event", kind);
    }

    synchronized void emit(Json event) {
        try {
            Files.writeString(report, event + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
            written = System.nanoTime();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** A sign of life, at most one a second. */
    void busy() {
        if (System.nanoTime() - written > 1e9) {
            emit(event("busy"));
        }
    }
}
