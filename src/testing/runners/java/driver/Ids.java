package aprt;

/** A test's id is {@code CLASS::method}, whatever its display name or parameters. */
public final class Ids {
    /** Stands for a class's own setting up and tearing down. */
    public static final String SETUP = "(setup)";
    static final String BUILD = "the build";

    private Ids() {}

    /** Takes a name as any runner spells it: {@code adds}, {@code adds(int)[1]}, {@code adds[0]}. */
    public static String of(String type, String name) {
        String method = name == null ? "" : name.replaceFirst("(?s)[(\\[{].*", "").strip();
        boolean nameless = method.equals(type) || method.matches("|initializationError|executionError|classMethod");
        return type + "::" + (nameless ? SETUP : method);
    }

    public static String type(String id) {
        return id.split("::", 2)[0];
    }

    static String method(String id) {
        return id.substring(id.indexOf("::") + 2);
    }

    static String setup(String id) {
        return of(type(id), null);
    }

    static boolean isSetup(String id) {
        return id.endsWith(SETUP);
    }

    static String outermost(String type) {
        return type.replaceFirst("\\$.*", "");
    }
}
