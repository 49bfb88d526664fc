package aprt;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Answers a request without the build tool: compiles what changed since it ran, and calls JUnit. */
final class Shortcut implements AutoCloseable {
    private static final int MOST_WARM = 3;

    private final List<String> command;
    /** By the name of the JVM, the least recently used first. */
    private final Map<String, Fork> forks = new LinkedHashMap<>(8, 1, true);
    private final Map<String, Overlay> overlays = new LinkedHashMap<>();
    private String snapshotId = "";

    Shortcut(List<String> command) {
        this.command = command;
    }

    Results run(Request request, Tree tree) throws IOException, InterruptedException {
        Snapshot snapshot = Snapshot.load(request, command);
        if (!snapshot.id.equals(snapshotId)) {
            closeOverlays();
            snapshotId = snapshot.id;
        }
        Map<TestJvm, List<String>> plan = plan(request.only, snapshot);
        Set<String> changed = snapshot.changed(tree);
        for (String file : changed) {
            if (!snapshot.compilesAlone(file, tree) || !isKnown(file, snapshot, tree)) {
                throw new NoShortcut(file + " needs a build");
            }
        }
        Results results = new Results(request, tree);
        boolean advised = false;
        for (Map.Entry<TestJvm, List<String>> part : plan.entrySet()) {
            TestJvm jvm = part.getKey();
            Fork fork = fork(jvm, request);
            if (!overlays.containsKey(jvm.name)) {
                String name = (request.outside ? "overlay-outside-" : "overlay-") + overlays.size();
                overlays.put(jvm.name, new Overlay(jvm, request.work.resolve(name)));
            }
            Overlay overlay = overlays.get(jvm.name);
            overlay.update(changed, request, tree, results);
            if (!results.compiled()) {
                break;
            }
            List<Path> jacoco = request.coverage ? new Jars(jvm).jacoco() : List.of();
            if (request.coverage && jacoco.isEmpty() && !advised) {
                request.emit(Request.event("advice").with("message", Jars.jacocoAdvice(command)));
                advised = true;
            }
            if (!fork.run(part.getValue(), overlay.folder, jacoco, request, results)
                    || request.stop && results.anyFailed()) {
                break;
            }
            if (!part.getValue().stream().allMatch(results::explains)) {
                throw new NoShortcut("JUnit did not find every test");
            }
        }
        return results;
    }

    private static Map<TestJvm, List<String>> plan(List<String> ids, Snapshot snapshot) throws NoShortcut {
        Map<TestJvm, List<String>> plan = new LinkedHashMap<>();
        for (String id : ids) {
            if (snapshot.jvms.values().stream().noneMatch(jvm -> jvm.classes.contains(Ids.type(id)))) {
                throw new NoShortcut("no class path is known for " + id);
            }
            snapshot.jvms.values().stream().filter(jvm -> jvm.classes.contains(Ids.type(id)))
                    .forEach(jvm -> plan.computeIfAbsent(jvm, unused -> new ArrayList<>()).add(id));
        }
        return plan;
    }

    private static boolean isKnown(String file, Snapshot snapshot, Tree tree) throws IOException {
        for (TestJvm jvm : snapshot.jvms.values()) {
            if (Overlay.classOf(file, jvm, tree).isPresent()) {
                return true;
            }
        }
        return false;
    }

    private Fork fork(TestJvm jvm, Request request) throws IOException {
        Fork fork = forks.get(jvm.name);
        if (fork == null || !fork.suits(jvm)) {
            if (fork != null || forks.size() == MOST_WARM) {
                forks.remove(fork != null ? jvm.name : forks.keySet().iterator().next()).close();
            }
            fork = new Fork(jvm, request);
            forks.put(jvm.name, fork);
        }
        return fork;
    }

    private void closeOverlays() throws IOException {
        for (Overlay overlay : overlays.values()) {
            overlay.close();
        }
        overlays.clear();
    }

    @Override
    public void close() throws IOException {
        forks.values().forEach(Fork::close);
        closeOverlays();
    }
}
