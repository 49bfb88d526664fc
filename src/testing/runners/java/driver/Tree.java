package aprt;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;

/** The files of the copy, less what builds write. Paths are relative to the root. */
final class Tree {
    private static final Pattern PACKAGE = Pattern.compile("(?m)^\\s*package\\s+([\\w.$]+)");
    /** May be a constant, whose value javac copies into every class that uses it. */
    private static final Pattern CONSTANT =
            Pattern.compile("\\bstatic\\b[^;(){}=]*=[^;]*;|\\b[A-Z][A-Z\\d_]+\\s*=[^;=]*;");
    private static final List<String> GRADLE_SCRIPTS =
            List.of("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts");
    /** By path, size and time, so that a warm driver reads only what changed. */
    private static Map<String, String> known = new HashMap<>();

    final Path root;
    final Map<String, String> digests = new HashMap<>();
    final List<Path> buildFolders = new ArrayList<>();
    private final Map<String, List<String>> byName = new HashMap<>();
    private final Map<String, String> packages = new HashMap<>();

    Tree(Path root) throws IOException {
        this.root = root;
        Map<String, String> seen = new HashMap<>();
        Files.walkFileTree(root, new SimpleFileVisitor<>() {
            @Override
            public FileVisitResult preVisitDirectory(Path folder, BasicFileAttributes attributes) {
                if (isBuildFolder(folder)) {
                    buildFolders.add(folder);
                } else if (!folder.endsWith(".git") && !folder.endsWith("node_modules")) {
                    return FileVisitResult.CONTINUE;
                }
                return FileVisitResult.SKIP_SUBTREE;
            }

            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
                if (attributes.isRegularFile() && Files.isReadable(file)) {
                    String stamp = file + " " + attributes.size() + " " + attributes.lastModifiedTime();
                    seen.put(stamp, known.computeIfAbsent(stamp, unused -> digest(file)));
                    digests.put(relative(file), seen.get(stamp));
                    byName.computeIfAbsent(file.getFileName().toString(), name -> new ArrayList<>())
                            .add(relative(file));
                }
                return FileVisitResult.CONTINUE;
            }

            @Override
            public FileVisitResult visitFileFailed(Path file, IOException error) {
                return FileVisitResult.CONTINUE;
            }
        });
        known = seen;
    }

    private static boolean isBuildFolder(Path folder) {
        if (folder.endsWith("target")) {
            return Files.exists(folder.resolveSibling("pom.xml"));
        }
        // A Gradle module that its parent configures has no script of its own.
        return (folder.endsWith("build") || folder.endsWith(".gradle"))
                && (GRADLE_SCRIPTS.stream().map(folder::resolveSibling).anyMatch(Files::exists)
                        || Files.isDirectory(folder.resolve("classes/java")));
    }

    /** Of the content, and then of the constants alone. */
    private static String digest(Path file) {
        try (InputStream bytes = Files.newInputStream(file)) {
            CRC32 sum = new CRC32();
            long size = new CheckedInputStream(bytes, sum).transferTo(OutputStream.nullOutputStream());
            String source = file.toString().endsWith(".java") ? read(file) : "";
            String constants = CONSTANT.matcher(source).results().map(MatchResult::group).collect(Collectors.joining());
            return size + "-" + sum.getValue() + ":" + constants.hashCode();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static boolean sameConstants(String digest, String other) {
        return digest.split(":")[1].equals(other.split(":")[1]);
    }

    String relative(Path file) {
        return root.relativize(file).toString().replace(File.separatorChar, '/');
    }

    /** The file of this name that shares a package with the class, and lies nearest to a folder. */
    Optional<String> source(String type, String fileName, Path near) {
        String wanted = type.substring(0, type.lastIndexOf('.') + 1);
        return byName.getOrDefault(fileName, List.of()).stream()
                .filter(file -> packageOf(file).equals(wanted))
                .min(Comparator.comparing((String file) -> !root.resolve(file).startsWith(near))
                        .thenComparing(Comparator.naturalOrder()));
    }

    Optional<String> source(String type, Path near) {
        String name = Ids.outermost(type.substring(type.lastIndexOf('.') + 1));
        return Stream.of(".java", ".kt", ".groovy").flatMap(end -> source(type, name + end, near).stream()).findFirst();
    }

    /** With a final dot, or empty. */
    String packageOf(String file) {
        return packages.computeIfAbsent(file, unused -> {
            Matcher found = PACKAGE.matcher(read(root.resolve(file)));
            return found.find() ? found.group(1) + "." : "";
        });
    }

    /** Bytes that are not UTF-8 are replaced, and a file that is gone is empty. */
    static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
        } catch (IOException error) {
            return "";
        }
    }

    static List<Path> find(Path folder, int depth, String name) throws IOException {
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        Pattern wanted = Pattern.compile(name);
        try (Stream<Path> paths = Files.walk(folder, depth)) {
            return paths.filter(path -> wanted.matcher(path.getFileName().toString()).matches())
                    .sorted()
                    .collect(Collectors.toList());
        }
    }

    static Path emptied(Path folder) throws IOException {
        List<Path> paths = find(folder, Integer.MAX_VALUE, ".*");
        for (int at = paths.size() - 1; at > 0; at--) {
            Files.delete(paths.get(at));
        }
        return Files.createDirectories(folder);
    }
}
