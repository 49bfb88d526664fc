package aprt;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** How the build tool starts the JVM for one module's tests, and which classes it ran there. */
final class TestJvm {
    /** Has name, folder, java, options, environment and classPath, and perhaps properties, compilePath and repository. */
    final Json launch;
    final Set<String> classes = new TreeSet<>();
    final String name;
    final Path folder;
    final List<Path> classPath;

    TestJvm(Json launch) {
        this.launch = launch;
        name = launch.string("name");
        folder = Path.of(launch.string("folder"));
        classPath = paths("classPath");
        classes.addAll(launch.strings("classes"));
    }

    Json toJson() {
        return launch.with("classes", classes).with("entries", classPath.size());
    }

    /** Whether all that was on the class path when it was saved is still there. */
    boolean intact() {
        return classPath.size() >= launch.number("entries");
    }

    List<Path> paths(String key) {
        return launch.strings(key).stream().map(Path::of).filter(Files::exists).distinct().collect(Collectors.toList());
    }

    static String join(List<Path> paths) {
        return paths.stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator));
    }

    Optional<Path> jar(String artifact) {
        return classPath.stream().filter(path -> path.getFileName().toString().matches(artifact + "-\\d.*")).findFirst();
    }

    /** The class as the build compiled it, if it is the project's own. */
    Optional<byte[]> ownClass(String type, Path root) throws IOException {
        String resource = type.replace('.', '/') + ".class";
        for (Path entry : classPath) {
            if (entry.startsWith(root) && Files.isRegularFile(entry.resolve(resource))) {
                return Optional.of(Files.readAllBytes(entry.resolve(resource)));
            }
            if (entry.startsWith(root) && entry.toString().endsWith(".jar")) {
                try (ZipFile jar = new ZipFile(entry.toFile())) {
                    ZipEntry found = jar.getEntry(resource);
                    if (found != null) {
                        try (InputStream bytes = jar.getInputStream(found)) {
                            return Optional.of(bytes.readAllBytes());
                        }
                    }
                }
            }
        }
        return Optional.empty();
    }
}
