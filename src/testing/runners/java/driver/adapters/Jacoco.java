package aprt.adapters;

import aprt.Probes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.analysis.IClassCoverage;
import org.jacoco.core.data.ExecutionData;
import org.jacoco.core.data.ExecutionDataStore;
import org.jacoco.core.instr.Instrumenter;
import org.jacoco.core.internal.data.CRC64;
import org.jacoco.core.runtime.IRuntime;
import org.jacoco.core.runtime.InjectedClassRuntime;
import org.jacoco.core.runtime.RuntimeData;

/** JaCoCo as a library, so that no agent competes with the project's own JVM options. */
public final class Jacoco implements Probes {
    private final RuntimeData data = new RuntimeData();
    private final Instrumenter instrumenter;
    /** By JaCoCo's id, which tells the versions of a class apart. */
    private final Map<Long, byte[]> originals = new ConcurrentHashMap<>();

    public Jacoco() throws Exception {
        // Beside Probes, where the project's classes can see it.
        IRuntime runtime = new InjectedClassRuntime(Probes.class, "$JaCoCo");
        runtime.startup(data);
        instrumenter = new Instrumenter(runtime);
    }

    @Override
    public byte[] instrument(String name, byte[] classFile) {
        try {
            originals.put(CRC64.classId(classFile), classFile);
            return instrumenter.instrument(classFile, name);
        } catch (IOException tooNewOrTooLarge) {
            return classFile;
        }
    }

    @Override
    public Map<String, Set<Integer>> take() {
        ExecutionDataStore store = new ExecutionDataStore();
        data.collect(store, session -> { }, false);
        Map<String, Set<Integer>> lines = new TreeMap<>();
        Analyzer analyzer = new Analyzer(store, type -> add(type, lines));
        try {
            for (ExecutionData type : store.getContents()) {
                if (type.hasHits()) {
                    analyzer.analyzeClass(originals.get(type.getId()), type.getName());
                }
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        data.reset();
        return lines;
    }

    private static void add(IClassCoverage type, Map<String, Set<Integer>> lines) {
        String file = type.getPackageName() + (type.getPackageName().isEmpty() ? "" : "/") + type.getSourceFileName();
        for (int line = type.getFirstLine(); line <= type.getLastLine(); line++) {
            if (type.getLine(line).getInstructionCounter().getCoveredCount() > 0) {
                lines.computeIfAbsent(file, unused -> new TreeSet<>()).add(line);
            }
        }
    }
}
