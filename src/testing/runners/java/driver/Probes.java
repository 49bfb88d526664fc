package aprt;

import java.util.Map;
import java.util.Set;

/** A coverage tool, as an adapter presents it. */
public interface Probes {
    /** The class with probes in it, or as it was if the tool cannot read it. */
    byte[] instrument(String name, byte[] classFile);

    /** The lines executed since the last call, by {@code package/File.java}. */
    Map<String, Set<Integer>> take();
}
