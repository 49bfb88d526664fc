package aprt;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds jars that the build tools have already downloaded. */
final class Jars {
    private static final String ANY = "\\d[\\d.]*";
    private static final Comparator<Path> BY_VERSION = Comparator.comparing(
            jar -> Stream.of(version(jar).split("\\D+")).mapToLong(Long::parseLong).toArray(), Arrays::compare);

    private final List<Path> repositories = new ArrayList<>();
    private final TestJvm jvm;

    /** Without a JVM, it knows only the usual places, and can only find JaCoCo. */
    Jars(TestJvm jvm) {
        this.jvm = jvm;
        Path home = Path.of(System.getProperty("user.home"));
        Path gradle = Path.of(System.getenv().getOrDefault("GRADLE_USER_HOME", home.resolve(".gradle").toString()));
        if (jvm != null && jvm.launch.has("repository")) {
            repositories.add(Path.of(jvm.launch.string("repository")));
        }
        repositories.addAll(List.of(home.resolve(".m2/repository"), gradle.resolve("caches/modules-2/files-2.1")));
    }

    static String jacocoAdvice(List<String> command) {
        String tool = command.stream().filter(word -> word.matches("(.*[/\\\\])?(mvn|gradle)w?(\\.\\w+)?"))
                .findFirst().orElse("mvn").replaceFirst("^/.*/(\\w+w)$", "./$1");
        String fetch = Build.isGradle(command)
                ? " --init-script " + Driver.home().resolve("jacoco.gradle") + " help"
                : " dependency:get -Dartifact=org.jacoco:org.jacoco.core:0.8.16";
        return "for coverage, which ranks suspects better, fetch JaCoCo with `" + tool + fetch + "`";
    }

    /** JaCoCo and the ASM that it needs, or nothing. */
    List<Path> jacoco() throws IOException {
        List<Path> jars = new ArrayList<>();
        find("org.jacoco", "org.jacoco.core", ANY).ifPresent(jars::add);
        Optional<Path> commons = find("org.ow2.asm", "asm-commons", ANY);
        if (commons.isPresent()) {
            jars.add(commons.get());
            find("org.ow2.asm", "asm", Pattern.quote(version(commons.get()))).ifPresent(jars::add);
            find("org.ow2.asm", "asm-tree", Pattern.quote(version(commons.get()))).ifPresent(jars::add);
        }
        return jars.size() == 4 ? jars : List.of();
    }

    /** The parts of JUnit 5 that the build tool adds to a class path that lacks them. */
    List<Path> platform() throws IOException {
        List<Path> jars = new ArrayList<>();
        supply(jars, "junit-jupiter-api", "org.junit.jupiter", "junit-jupiter-engine");
        supply(jars, "junit-platform-commons", "org.junit.platform", "junit-platform-engine");
        supply(jars, "junit-platform-commons", "org.junit.platform", "junit-platform-launcher");
        return jars;
    }

    private void supply(List<Path> jars, String peer, String group, String artifact) throws IOException {
        if (jvm.jar(peer).isPresent() && jvm.jar(artifact).isEmpty()) {
            Optional<Path> matching = find(group, artifact, Pattern.quote(version(jvm.jar(peer).get())));
            // An older launcher drives a newer engine, as in Surefire 2 and Gradle 8.
            (matching.isPresent() ? matching : find(group, artifact, "1\\.\\d\\.\\d+")).ifPresent(jars::add);
        }
    }

    private Optional<Path> find(String group, String artifact, String version) throws IOException {
        List<Path> found = new ArrayList<>();
        String name = Pattern.quote(artifact) + "-" + version + "\\.jar";
        for (Path repository : repositories) {
            for (String folder : List.of(group.replace('.', '/') + "/" + artifact, group + "/" + artifact, "plugins")) {
                found.addAll(Tree.find(repository.resolve(folder), 3, name));
            }
        }
        return found.stream().max(BY_VERSION);
    }

    private static String version(Path jar) {
        return jar.getFileName().toString().replaceFirst("^.*?-(\\d.*)\\.jar$", "$1");
    }
}
