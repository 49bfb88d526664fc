package aprt;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.URLConnection;
import java.nio.file.Path;
import java.security.CodeSigner;
import java.security.CodeSource;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Loads the project and its libraries for one run, so that no static state outlives it. */
final class ProjectLoader extends URLClassLoader {
    private final URL[] own;
    private final Probes probes;

    /** The probes, if not null, go into the classes from {@code own}. */
    ProjectLoader(String classPath, String own, Probes probes) throws IOException {
        super(urls(classPath), ClassLoader.getSystemClassLoader());
        this.own = urls(own);
        this.probes = probes;
    }

    static URL[] urls(String classPath) throws IOException {
        return Javac.urls(Stream.of(classPath.split(File.pathSeparator)).map(Path::of).collect(Collectors.toList()));
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        URL resource = probes == null ? null : findResource(name.replace('.', '/') + ".class");
        for (URL entry : own) {
            if (resource != null && resource.toString().replaceFirst("^jar:", "").startsWith(entry.toString())) {
                byte[] bytes = probes.instrument(name, read(resource));
                return defineClass(name, bytes, 0, bytes.length, new CodeSource(entry, (CodeSigner[]) null));
            }
        }
        return super.findClass(name);
    }

    private static byte[] read(URL resource) throws ClassNotFoundException {
        try {
            URLConnection connection = resource.openConnection();
            // The next build replaces the jar.
            connection.setUseCaches(false);
            try (InputStream bytes = connection.getInputStream()) {
                return bytes.readAllBytes();
            }
        } catch (IOException error) {
            throw new ClassNotFoundException(resource.toString(), error);
        }
    }
}
