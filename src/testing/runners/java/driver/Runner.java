package aprt;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashSet;
import java.util.Locale;
import java.util.Properties;
import java.util.Set;
import java.util.TimeZone;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The JVM that runs tests for a {@link Fork}: an order a line on stdin, and marked replies on stdout. */
public final class Runner implements Framework.Listener {
    static final String MARK = "@aprt ";
    /** Libraries and thread pools keep old class loaders alive. */
    private static final int MOST_RUNS = 200;

    private final PrintStream replies = System.out;
    private final Thread main = Thread.currentThread();
    private Probes jacoco;
    private Json order;
    /** What the clock runs for: a test, a class's set-up, or null between orders. */
    private String running;
    private long since;
    private boolean failed;
    private boolean spent;

    private Runner() {}

    public static void main(String[] arguments) {
        Runner runner = new Runner();
        try {
            runner.serve(new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII)));
        } catch (IOException | ReflectiveOperationException | RuntimeException | LinkageError error) {
            runner.reply(new Json().with("error", error.toString()));
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }

    private void serve(BufferedReader orders) throws IOException, ReflectiveOperationException {
        Json settings = Json.parse(orders.readLine());
        settings.object("properties").toMap().forEach(System.getProperties()::putIfAbsent);
        Properties properties = (Properties) System.getProperties().clone();
        Locale locale = Locale.getDefault();
        TimeZone zone = TimeZone.getDefault();
        Framework framework = (Framework) adapter(settings.string("adapter"), ClassLoader.getSystemClassLoader());
        Thread clock = new Thread(this::keepTime, "aprt clock");
        clock.setDaemon(true);
        clock.start();
        int runs = 0;
        for (String line = orders.readLine(); line != null; line = orders.readLine()) {
            System.setProperties((Properties) properties.clone());
            Locale.setDefault(locale);
            TimeZone.setDefault(zone);
            System.setIn(InputStream.nullInputStream());
            System.setOut(new PrintStream(OutputStream.nullOutputStream()));
            System.setErr(new PrintStream(OutputStream.nullOutputStream()));
            order = Json.parse(line);
            Set<Thread> before = Thread.getAllStackTraces().keySet();
            run(framework);
            spent |= ++runs == MOST_RUNS || Thread.getAllStackTraces().keySet().stream()
                    .anyMatch(thread -> !before.contains(thread) && thread.getState() == Thread.State.RUNNABLE);
            synchronized (this) {
                running = null;
                reply(new Json().with("finished", true).with("spent", spent));
            }
        }
    }

    private static Object adapter(String name, ClassLoader loader) throws ReflectiveOperationException {
        return loader.loadClass("aprt.adapters." + name).getConstructor().newInstance();
    }

    private void run(Framework framework) throws IOException, ReflectiveOperationException {
        if (order.has("jacoco") && jacoco == null) {
            jacoco = (Probes) adapter("Jacoco", new URLClassLoader(ProjectLoader.urls(order.string("jacoco"))));
        }
        String classPath = order.string("classPath");
        System.setProperty("java.class.path", classPath + File.pathSeparator + System.getProperty("java.class.path"));
        Set<String> ids = new LinkedHashSet<>(order.strings("ids"));
        failed = false;
        try (ProjectLoader loader = new ProjectLoader(classPath, order.string("own"), order.has("jacoco") ? jacoco : null)) {
            for (String type : ids.stream().map(Ids::type).distinct().collect(Collectors.toList())) {
                if (failed && order.flag("stop")) {
                    break;
                }
                main.setContextClassLoader(loader);
                Thread.interrupted();
                started(Ids.of(type, null));
                // Nested classes have turns of their own.
                framework.run(loader.loadClass(type),
                        id -> Ids.type(id).equals(type) && (ids.contains(id) || ids.contains(Ids.setup(id))), this);
            }
            lines();
        }
    }

    @Override
    public synchronized void started(String id) {
        running = id;
        since = System.nanoTime();
        reply(new Json().with("running", id));
    }

    @Override
    public synchronized void finished(String id, String outcome, Throwable error) {
        double seconds = id.equals(running) ? (System.nanoTime() - since) / 1e9 : 0;
        StringWriter trace = new StringWriter();
        if (error != null) {
            error.printStackTrace(new PrintWriter(trace));
            failed = true;
            spent |= error instanceof OutOfMemoryError;
        }
        reply(Results.invocation(id, outcome, seconds, trace.toString()).with("lines", lines()));
        started(Ids.setup(id));
    }

    private Json lines() {
        return order.has("jacoco") ? Json.of(jacoco.take()) : null;
    }

    /** No thread can be stopped safely, so a hang ends the JVM. */
    private synchronized void keepTime() {
        try {
            while (running == null || (System.nanoTime() - since) / 1e9 < limit()) {
                wait(20);
            }
            String stack = Stream.of(main.getStackTrace()).map(frame -> "\n\tat " + frame).collect(Collectors.joining());
            reply(Results.hang(running, limit(), Trace.timeout(limit()) + stack)
                    .with("lines", lines()).with("finished", false).with("spent", true));
        } catch (InterruptedException error) {
            reply(new Json().with("error", "a test interrupted the clock"));
        } finally {
            Runtime.getRuntime().halt(1);
        }
    }

    private double limit() {
        return order.number(Ids.isSetup(running) ? "setupTimeout" : "timeout");
    }

    private void reply(Json reply) {
        byte[] line = (MARK + reply + "\n").getBytes(StandardCharsets.US_ASCII);
        replies.write(line, 0, line.length);
        replies.flush();
    }
}
