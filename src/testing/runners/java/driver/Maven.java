package aprt;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Maven, through the XML reports of Surefire and Failsafe. */
final class Maven extends Build {
    private static final List<String> SETTINGS = List.of(
            "--batch-mode", "--fail-at-end", "-Dmaven.test.failure.ignore=true", "-DtrimStackTrace=false",
            "-Dsurefire.skipAfterFailureCount=0", "-Dsurefire.rerunFailingTestsCount=0",
            "-Dfailsafe.rerunFailingTestsCount=0", "-Dmaven.build.cache.enabled=false",
            // With failures ignored, `mvn install` would publish a candidate.
            "-Dmaven.install.skip=true", "-Dmaven.deploy.skip=true");
    private static final List<String> MAY_MATCH_NOTHING = List.of("-DfailIfNoTests=false",
            "-Dsurefire.failIfNoSpecifiedTests=false", "-Dfailsafe.failIfNoSpecifiedTests=false",
            "-Dit.failIfNoSpecifiedTests=false");
    private static final String CRASH = "The forked VM terminated without";
    private static final String CLASS_PATH = "surefire.test.class.path";
    private static final Pattern CRASHED = Pattern.compile("(?m)Crashed tests:\\n(?:\\[\\w+] )?([\\w.$]+)$");
    private static final Pattern FAILED_CLASS =
            Pattern.compile("(?m)^(?:\\[ERROR] )?Tests run: .* <<< FAILURE! -+ in ([\\w.$]+)\\n((?:.+\\n){0,40})");
    /** What Surefire says in place of failing the build, since we have it ignore failures. */
    private static final Pattern IGNORED = Pattern.compile(
            "(?m)^\\[ERROR] (There (are test failures|was a timeout)|Tests run: \\d+, Failures: (?!0, Errors: 0)[\\w, :]+$)");
    /** Goals that fail because tests or compilers did. Surefire 3 gives no reason if all failures are exceptions. */
    private static final String CONSEQUENCE = ".*(There are test failures|Compilation failure|Coverage checks have not).*"
            + "|.*maven-(surefire|failsafe)-plugin.* on project \\S+: *";
    private static final Pattern BY_FAILSAFE = Pattern.compile("(.*\\.)?(IT\\w*|\\w*IT|\\w*ITCase)(\\$.*)?::.*");

    /** Exists while the project's Surefire is known to be old. Those fail on a list of methods, and exclude none. */
    private final Path oldSurefire;
    private boolean namedMethods;

    Maven(List<String> command, Request request, Tree tree) {
        super(command, request, tree);
        oldSurefire = request.work.resolve("old-surefire");
    }

    @Override
    ProcessBuilder prepare(List<String> only, List<String> excluded) throws IOException {
        for (Path stale : reports()) {
            Files.delete(stale);
        }
        List<String> words = new ArrayList<>(command);
        words.removeIf(word -> word.matches("-ff|-fn|-fae|-B|--fail-(fast|never|at-end)|--batch-mode"));
        words.addAll(SETTINGS);
        boolean byMethod = !Files.exists(oldSurefire);
        if (!only.isEmpty()) {
            boolean verifies = command.stream().anyMatch(word -> word.matches("verify|install|.*integration-test"));
            Predicate<String> late = BY_FAILSAFE.asMatchPredicate().and(id -> verifies);
            words.removeIf(word -> word.matches("-D(it\\.)?test=.*"));
            words.add("-Dtest=" + filter(only.stream().filter(late.negate()), byMethod));
            words.add("-Dit.test=" + filter(only.stream().filter(late), byMethod));
            // A few tests cannot meet a threshold that is meant for all.
            words.add("-Djacoco.skip=true");
        }
        if (!excluded.isEmpty() && byMethod) {
            List<String> patterns = excluded.stream().flatMap(Maven::patterns).collect(Collectors.toList());
            // Surefire ignores the file when -Dtest is given, and its default for nested classes when the file is.
            words.replaceAll(word -> word.matches("-D(it\\.)?test=.*") ? word + ",!" + String.join(",!", patterns) : word);
            patterns.add("**/*$*");
            Path file = Files.write(request.work.resolve("excludes.txt"), patterns);
            words.addAll(List.of("-Dsurefire.excludesFile=" + file, "-Dfailsafe.excludesFile=" + file));
        }
        if (!only.isEmpty() || !excluded.isEmpty()) {
            words.addAll(MAY_MATCH_NOTHING);
        }
        namedMethods = byMethod && !(only.isEmpty() && excluded.isEmpty());
        return new ProcessBuilder(words);
    }

    @Override
    boolean misunderstood() {
        return namedMethods && Files.exists(oldSurefire);
    }

    private static String filter(Stream<String> ids, boolean byMethod) {
        String filter = ids.map(id -> byMethod ? id : Ids.setup(id)).flatMap(Maven::patterns).distinct()
                .collect(Collectors.joining(","));
        return filter.isEmpty() ? "aprt.NoTest" : filter;
    }

    private static Stream<String> patterns(String id) {
        String type = Ids.type(id).replace('.', '/');
        String method = type + "#" + Ids.method(id);
        return Ids.isSetup(id) ? Stream.of(type) : Stream.of(method, method + "[*]");
    }

    private List<Path> reports() throws IOException {
        List<Path> reports = new ArrayList<>();
        for (Path folder : new Tree(tree.root).buildFolders) {
            Tree.find(folder, 3, "TEST-.*\\.xml").stream()
                    .filter(file -> !folder.relativize(file).getName(0).toString().endsWith("classes"))
                    .forEach(reports::add);
        }
        return reports;
    }

    @Override
    boolean collect(int code, String log, Watchdog watchdog) throws IOException {
        List<Path> files = reports();
        List<SurefireReport> reports = new ArrayList<>();
        for (Path file : files) {
            SurefireReport.read(file).ifPresent(reports::add);
        }
        if (reports.stream().anyMatch(SurefireReport::isOld)) {
            Files.writeString(oldSurefire, "");
        } else if (request.only == null && !reports.isEmpty()) {
            Files.deleteIfExists(oldSurefire);
        }
        if (misunderstood()) {
            return false;
        }
        for (SurefireReport report : reports) {
            TestJvm jvm = jvm(report.properties.containsKey(CLASS_PATH) ? report.properties : ofFork(report, watchdog), watchdog);
            for (Json invocation : report.invocations(jvm)) {
                jvm.classes.add(Ids.type(invocation.string("id")));
                results.add(invocation, jvm.folder);
            }
        }
        for (Watchdog.Hang hang : watchdog.hangs) {
            jvm(hang.properties.isEmpty() ? ofFork(hang.jvm) : hang.properties, watchdog).classes.add(Ids.type(hang.id));
        }
        for (Matcher crashed = CRASHED.matcher(log); watchdog.hangs.isEmpty() && crashed.find();) {
            String cause = "The JVM ended during a test of this class, by System.exit or a crash";
            results.add(Results.invocation(Ids.of(crashed.group(1), null), "failed", 0, cause), tree.root);
        }
        // A later execution overwrites a class's report, and a project may turn reports off or write them elsewhere.
        for (Matcher failed = FAILED_CLASS.matcher(log); failed.find();) {
            if (!results.failedIn(failed.group(1)) && tree.source(failed.group(1), tree.root).isPresent()) {
                String trace = failed.group(2).replaceFirst("^.* <<< \\w+!\\n", "");
                results.add(Results.invocation(Ids.of(failed.group(1), null), "failed", 0, trace), tree.root);
            }
        }
        List<String> objections =
                log.lines().filter(line -> line.startsWith("[ERROR] Failed to execute goal")).collect(Collectors.toList());
        boolean explained = results.anyFailed() && !objections.isEmpty()
                && objections.stream().allMatch(line -> line.matches(CONSEQUENCE));
        boolean hidden = !results.anyFailed() && IGNORED.matcher(log).find();
        return reports.size() == files.size() && !log.contains(CRASH) && !hidden && (code == 0 || explained);
    }

    /** The fork's system properties, if it was seen. An old Surefire reports Maven's own in their place. */
    private static Map<String, String> ofFork(SurefireReport report, Watchdog watchdog) throws IOException {
        Map<String, String> properties = Map.of();
        for (Jvm fork : watchdog.jvms()) {
            Map<String, String> settings = surefireFile(fork, 0);
            if (report.folder.toString().equals(settings.get("reportsDirectory"))
                    && (properties.isEmpty() || settings.containsValue(report.outermost))) {
                properties = ofFork(fork);
            }
        }
        return properties;
    }

    private static Map<String, String> ofFork(Jvm fork) throws IOException {
        Map<String, String> settings = surefireFile(fork, 0);
        Map<String, String> properties = surefireFile(fork, 1);
        properties.put(CLASS_PATH, Stream.iterate(0, at -> at + 1).map(at -> settings.get("classPathUrl." + at))
                .takeWhile(Objects::nonNull).collect(Collectors.joining(File.pathSeparator)));
        properties.put("user.dir", fork.folder().toString());
        properties.put("java.home", fork.java.getParent().getParent().toString());
        properties.put("sun.java.command", String.join(" ", fork.arguments));
        return properties;
    }

    private static Map<String, String> surefireFile(Jvm fork, int index) throws IOException {
        return Jvm.parseProperties(index < fork.surefireFiles.size() ? fork.surefireFiles.get(index) : "");
    }

    private TestJvm jvm(Map<String, String> properties, Watchdog watchdog) {
        List<String> classPath = Stream.of("jdk.module.path", CLASS_PATH)
                .flatMap(name -> Stream.of(properties.getOrDefault(name, "").split(File.pathSeparator)))
                .filter(entry -> !entry.isEmpty()).collect(Collectors.toList());
        String folder = properties.getOrDefault("user.dir", tree.root.toString());
        Optional<Jvm> fork = Optional.ofNullable(properties.get("sun.java.command")).flatMap(watchdog::started);
        Map<String, String> own = new TreeMap<>(properties);
        own.keySet().removeIf(name -> name.matches("(sun|jdk\\.module|surefire)\\..*|java\\.class\\.path|(it\\.)?test"));
        Json launch = new Json().with("name", folder + " " + classPath.hashCode()).with("folder", folder)
                .with("java", Path.of(properties.getOrDefault("java.home", ""), "bin", "java").toString())
                .with("options", fork.map(Jvm::options).orElse(List.of()))
                .with("environment", Json.of(fork.map(found -> found.environment).orElse(Map.of())))
                .with("properties", Json.of(own))
                .with("repository", properties.get("localRepository"))
                .with("classPath", classPath);
        return jvms.computeIfAbsent(launch.string("name"), name -> new TestJvm(launch));
    }
}
