package aprt;

import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** A Java process that the build tool started. What it was started with is kept after it ends. */
final class Jvm {
    final ProcessHandle process;
    final List<String> arguments;
    /** Where it differs from ours. Only Linux tells. */
    final Map<String, String> environment = new TreeMap<>();
    /** The files on its command line that Surefire wrote for it: its settings, then any system properties. */
    final List<String> surefireFiles;
    final Path java;
    private final Path folder;

    Jvm(ProcessHandle process, Path java) {
        this.process = process;
        this.java = java;
        Path proc = Path.of("/proc", Long.toString(process.pid()));
        // ProcessHandle drops the arguments of a long command line.
        String line = Tree.read(proc.resolve("cmdline"));
        arguments = List.of(line.isEmpty()
                ? process.info().arguments().orElse(new String[0])
                : line.substring(line.indexOf('\0') + 1).split("\0"));
        for (String entry : Tree.read(proc.resolve("environ")).split("\0")) {
            String[] pair = entry.split("=", 2);
            if (pair.length == 2 && !pair[1].equals(System.getenv(pair[0]))) {
                environment.put(pair[0], pair[1]);
            }
        }
        folder = realPath(proc.resolve("cwd"));
        // Later versions name their folder first.
        Path temporary = arguments.stream().filter(word -> word.matches(".*[/\\\\]surefire\\d*"))
                .map(Path::of).findFirst().orElse(folder);
        surefireFiles = arguments.stream().filter(word -> word.matches("(.*[/\\\\])?surefire[\\w-]+tmp"))
                .map(word -> Tree.read(temporary.resolve(word))).collect(Collectors.toList());
    }

    private static Path realPath(Path link) {
        try {
            return link.toRealPath();
        } catch (IOException error) {
            return Path.of("").toAbsolutePath();
        }
    }

    Path folder() {
        return folder;
    }

    boolean isGradle() {
        return arguments.stream().anyMatch(word -> word.startsWith("-Dorg.gradle.appname=") || word.endsWith(".GradleDaemon"));
    }

    /** The arguments for the JVM itself, less the class path. */
    List<String> options() {
        List<String> options = new ArrayList<>();
        for (Iterator<String> words = arguments.iterator(); words.hasNext();) {
            String word = words.next();
            if (word.equals("-jar") || !word.startsWith("-")) {
                break;
            } else if (word.matches("-cp|-classpath|--class-path")) {
                words.next();
            } else {
                options.add(word.matches("--(add-\\w+|enable-native-access)") ? word + "=" + words.next() : word);
            }
        }
        return options;
    }

    /** Empty if there is no answer. Calls {@code meanwhile} often while it waits. */
    String threads(Path work, Runnable meanwhile) throws IOException, InterruptedException {
        return ask("Thread.print", work, meanwhile);
    }

    Map<String, String> properties(Path work) throws IOException, InterruptedException {
        return parseProperties(ask("VM.system_properties", work, () -> {}));
    }

    static Map<String, String> parseProperties(String text) throws IOException {
        Properties properties = new Properties();
        properties.load(new StringReader(text));
        Map<String, String> map = new TreeMap<>();
        properties.stringPropertyNames().forEach(name -> map.put(name, properties.getProperty(name)));
        return map;
    }

    private String ask(String question, Path work, Runnable meanwhile) throws IOException, InterruptedException {
        Path own = java.resolveSibling("jcmd");
        Path jcmd = Files.exists(own) ? own : Path.of(System.getProperty("java.home"), "bin", "jcmd");
        Path answer = work.resolve("jcmd.txt");
        Process asking = new ProcessBuilder(jcmd.toString(), Long.toString(process.pid()), question)
                .redirectOutput(answer.toFile()).redirectError(ProcessBuilder.Redirect.DISCARD).start();
        for (int waits = 0; waits < 100 && !asking.waitFor(50, TimeUnit.MILLISECONDS); waits++) {
            meanwhile.run();
        }
        asking.destroyForcibly();
        return Tree.read(answer).replace("\r", "");
    }
}
