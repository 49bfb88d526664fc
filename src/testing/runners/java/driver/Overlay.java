package aprt;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import javax.tools.Diagnostic;
import javax.tools.JavaFileObject;

/** Classes of the changed files, to go ahead of one module's class path. The build's own are left alone. */
final class Overlay implements AutoCloseable {
    final Path folder;
    private final TestJvm jvm;
    private final Javac javac;
    /** Files that compiled here in some version, so that an error in them is the patch's and not ours. */
    private final Set<Path> proven = new HashSet<>();
    private List<String> compiled;

    Overlay(TestJvm jvm, Path folder) throws IOException {
        this.jvm = jvm;
        this.folder = folder;
        List<Path> classPath = new ArrayList<>(jvm.classPath);
        classPath.addAll(jvm.paths("compilePath"));
        javac = new Javac(classPath);
    }

    static Optional<byte[]> classOf(String file, TestJvm jvm, Tree tree) throws IOException {
        return jvm.ownClass(tree.packageOf(file) + file.replaceFirst(".*/", "").replace(".java", ""), tree.root);
    }

    /** Errors go to the results. */
    void update(Set<String> changed, Request request, Tree tree, Results results) throws IOException {
        List<Path> sources = new ArrayList<>();
        List<String> versions = new ArrayList<>();
        List<String> options = List.of();
        for (String file : changed) {
            Optional<byte[]> old = classOf(file, jvm, tree);
            if (old.isPresent()) {
                sources.add(tree.root.resolve(file));
                versions.add(file + tree.digests.get(file));
                options = Javac.optionsOf(old.get());
            }
        }
        if (versions.equals(compiled)) {
            return;
        }
        compiled = null;
        List<Diagnostic<? extends JavaFileObject>> errors = javac.compile(sources, options, folder);
        if (errors.isEmpty()) {
            compiled = versions;
        } else if (!proven.containsAll(sources)) {
            List<Path> originals = sources.stream()
                    .map(source -> request.origin.resolve(tree.relative(source))).collect(Collectors.toList());
            if (!originals.stream().allMatch(Files::exists) || !javac.compile(originals, options, folder).isEmpty()) {
                throw new NoShortcut("even unpatched, the changed files do not compile by themselves");
            }
        }
        proven.addAll(sources);
        for (Diagnostic<? extends JavaFileObject> error : errors) {
            Path file = error.getSource() == null ? null : Path.of(error.getSource().getName());
            results.addCompileError(file, Math.max(1, error.getLineNumber()), error.getMessage(Locale.ROOT));
        }
    }

    @Override
    public void close() throws IOException {
        javac.close();
    }
}
