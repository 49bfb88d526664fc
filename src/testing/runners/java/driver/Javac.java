package aprt;

import java.io.IOException;
import java.io.Writer;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/** A warm compiler for one class path, whose jars it keeps open. */
final class Javac implements AutoCloseable {
    private final JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    private final StandardJavaFileManager files;
    private final boolean hasProcessors;

    Javac(List<Path> classPath) throws IOException {
        if (compiler == null) {
            throw new NoShortcut("this Java has no compiler");
        }
        files = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);
        files.setLocationFromPaths(StandardLocation.CLASS_PATH, classPath);
        files.setLocationFromPaths(StandardLocation.SOURCE_PATH, List.of());
        try (URLClassLoader loader = new URLClassLoader(urls(classPath), null)) {
            hasProcessors = loader.findResource("META-INF/services/javax.annotation.processing.Processor") != null;
        }
        if (hasProcessors) {
            files.setLocationFromPaths(StandardLocation.ANNOTATION_PROCESSOR_PATH, classPath);
        }
    }

    static URL[] urls(List<Path> paths) throws IOException {
        URL[] urls = new URL[paths.size()];
        for (int at = 0; at < urls.length; at++) {
            urls[at] = paths.get(at).toUri().toURL();
        }
        return urls;
    }

    /** The options that made a class file, as far as it shows them. */
    static List<String> optionsOf(byte[] classFile) {
        String release = Integer.toString(Math.max(8, (classFile[7] & 0xff) - 44));
        List<String> options = new ArrayList<>(List.of("-source", release, "-target", release));
        if (classFile[5] != 0) {
            options.add("--enable-preview");
        }
        if (new String(classFile, StandardCharsets.ISO_8859_1).contains("MethodParameters")) {
            options.add("-parameters");
        }
        return options;
    }

    /** The errors. The folder is emptied first. */
    List<Diagnostic<? extends JavaFileObject>> compile(List<Path> sources, List<String> options, Path folder)
            throws IOException {
        files.setLocationFromPaths(StandardLocation.CLASS_OUTPUT, List.of(Tree.emptied(folder)));
        if (sources.isEmpty()) {
            return List.of();
        }
        for (Path source : sources) {
            // javac would replace the bytes and go on.
            if (Tree.read(source).getBytes(StandardCharsets.UTF_8).length != Files.size(source)) {
                throw new NoShortcut(source + " is not in UTF-8");
            }
        }
        List<String> all = new ArrayList<>(options);
        all.addAll(hasProcessors ? List.of("-g") : List.of("-g", "-proc:none"));
        DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
        try {
            compiler.getTask(Writer.nullWriter(), files, diagnostics, all, null,
                    files.getJavaFileObjects(sources.toArray(new Path[0]))).call();
        } catch (RuntimeException | LinkageError error) {
            throw new NoShortcut("javac or an annotation processor failed: " + error);
        }
        return diagnostics.getDiagnostics().stream()
                .filter(found -> found.getKind() == Diagnostic.Kind.ERROR).collect(Collectors.toList());
    }

    @Override
    public void close() throws IOException {
        files.close();
    }
}
