
/**
 * Reports the calls and lines of one file's methods. src/record/mod.rs has the format. It reads
 * fields by reflection, and calls only methods of the JDK's own classes. It is appended to a file
 * of any source level, so it has no imports and no lambdas.
 */
@java.lang.SuppressWarnings("all")
final class AprtRecord {
    private static final int FILE = 0;
    private static final int ITEMS = 12;
    private static final int DEPTH = 3;
    private static final int NODES = 30;
    private static final int LETTERS = 200;
    private static final int INNER_LETTERS = 60;
    private static final java.util.regex.Pattern PLAIN = java.util.regex.Pattern.compile(
            "java\\.(lang\\.(Boolean|Byte|Short|Long|Float|Double)|math\\..*|time\\.\\w+"
                    + "|util\\.(UUID|regex\\.Pattern|concurrent\\.atomic\\.Atomic(Integer|Long|Boolean)))");
    /** Collections that take no lock, and wrap no other. */
    private static final java.util.regex.Pattern OWN_ITEMS = java.util.regex.Pattern.compile(
            "java\\.util\\.(ArrayList|LinkedList|ArrayDeque|PriorityQueue|(Linked)?Hash(Map|Set).*|Tree(Map|Set)|EnumMap"
                    + "|RegularEnumSet|Arrays.ArrayList|ImmutableCollections.*|Collections.(Empty|Singleton).*"
                    + "|concurrent\\.(ConcurrentHashMap|CopyOnWriteArrayList))");

    private static final long[] WINDOW = new long[3];
    private static java.io.OutputStream log;
    private static long count;
    private static long calls;
    private static long nextGap;
    private static int nodes;

    static {
        java.lang.String folder = java.lang.System.getenv("APRT_TRACE");
        try (java.util.Scanner window = new java.util.Scanner(new java.io.File(folder, "window-" + FILE))) {
            for (int index = 0; index < WINDOW.length; index++) {
                WINDOW[index] = java.lang.Long.parseLong(window.next());
            }
            log = new java.io.FileOutputStream(new java.io.File(folder, "java.log"), true);
        } catch (java.io.IOException unrecorded) {
            log = null;
        }
    }

    private AprtRecord() {}

    static synchronized long next() {
        return ++calls;
    }

    static synchronized boolean on() {
        if (++count <= WINDOW[0] || count >= WINDOW[1] && count < WINDOW[2]) {
            return true;
        }
        if (count >= nextGap) {
            nextGap = count + java.lang.Math.max(512, count >> 12);
            send("g\t" + count + "\t0\t" + FILE);
        }
        return false;
    }

    static synchronized void put(char mark, long call, int place, java.lang.Object[] values) {
        int thread = java.lang.System.identityHashCode(java.lang.Thread.currentThread());
        java.lang.String line = mark + "\t" + thread + "\t" + call + "\t" + place;
        for (java.lang.Object value : values) {
            try {
                nodes = NODES;
                line += "\t" + view(value, 0);
            } catch (java.lang.Exception | java.lang.LinkageError unreadable) {
                line += "\tnull";
            }
        }
        send(line);
    }

    private static void send(java.lang.String line) {
        try {
            if (log != null) {
                log.write((line + "\n").getBytes("UTF-8"));
            }
        } catch (java.io.IOException full) {
            log = null;
        }
    }

    /** A string literal, of Java and of JSON. */
    private static java.lang.String quote(java.lang.String text) {
        java.lang.StringBuilder quoted = new java.lang.StringBuilder("\"");
        for (char letter : text.toCharArray()) {
            int escape = "\"\\\n\r\t".indexOf(letter);
            if (escape >= 0) {
                quoted.append('\\').append("\"\\nrt".charAt(escape));
            } else if (letter < ' ') {
                quoted.append(java.lang.String.format("\\" + "u%04x", (int) letter));
            } else {
                quoted.append(letter);
            }
        }
        return quoted.append('"').toString();
    }

    /** The text of a value that has no parts, or null. */
    private static java.lang.String plain(java.lang.Object value) {
        if (value instanceof java.lang.Enum) {
            return ((java.lang.Enum<?>) value).name();
        }
        if (value instanceof java.lang.Character) {
            return "'" + value + "'";
        }
        boolean isPlain = value == null || value instanceof java.lang.Integer || PLAIN.matcher(value.getClass().getName()).matches();
        return isPlain ? "" + value : null;
    }

    private static java.lang.String view(java.lang.Object value, int depth) throws java.lang.Exception {
        nodes--;
        if (value instanceof java.lang.String || value instanceof java.lang.StringBuilder) {
            java.lang.CharSequence text = (java.lang.CharSequence) value;
            int room = depth > 0 ? INNER_LETTERS : LETTERS;
            java.lang.String start = quote(text.subSequence(0, java.lang.Math.min(room, text.length())).toString());
            return text.length() > room ? "[" + quote(start + (char) 0x2026) + "," + text.length() + "]" : quote(start);
        }
        java.lang.String text = plain(value);
        return text == null ? composite(value, depth) : quote(text.substring(0, java.lang.Math.min(LETTERS, text.length())));
    }

    private static java.lang.String composite(java.lang.Object value, int depth) throws java.lang.Exception {
        java.lang.Class<?> kind = value.getClass();
        boolean isLibrary = OWN_ITEMS.matcher(kind.getName()).matches();
        java.util.List<java.lang.Object> parts = new java.util.ArrayList<java.lang.Object>();
        if (kind.isArray()) {
            int length = java.lang.reflect.Array.getLength(value);
            for (int index = 0; index < length && index < ITEMS; index++) {
                java.util.Collections.addAll(parts, "", java.lang.reflect.Array.get(value, index));
            }
            return items("[", "]", length, parts, depth);
        }
        if (isLibrary && (value instanceof java.util.Collection || value instanceof java.util.Map)) {
            boolean isMap = value instanceof java.util.Map;
            java.util.Collection<?> all = isMap ? ((java.util.Map<?, ?>) value).entrySet() : (java.util.Collection<?>) value;
            for (java.util.Iterator<?> each = all.iterator(); each.hasNext() && parts.size() < 2 * ITEMS; ) {
                java.lang.Object item = each.next();
                java.lang.Object key = isMap ? ((java.util.Map.Entry<?, ?>) item).getKey() : null;
                java.lang.String label = key instanceof java.lang.String ? (java.lang.String) key : plain(key);
                parts.add(!isMap ? "" : label == null || label.length() > INNER_LETTERS ? "?=" : label + "=");
                parts.add(isMap ? ((java.util.Map.Entry<?, ?>) item).getValue() : item);
            }
            return items(isMap ? "{" : "[", isMap ? "}" : "]", all.size(), parts, depth);
        }
        if (value instanceof java.util.Optional) {
            java.util.Collections.addAll(parts, "", ((java.util.Optional<?>) value).orElse(null));
        } else if (value instanceof java.lang.Throwable && kind.getMethod("getMessage").getDeclaringClass().getClassLoader() == null) {
            java.util.Collections.addAll(parts, "", ((java.lang.Throwable) value).getMessage());
        }
        for (java.lang.Class<?> owner = kind; owner != null && owner.getClassLoader() != null; owner = owner.getSuperclass()) {
            for (java.lang.reflect.Field field : owner.getDeclaredFields()) {
                if (!java.lang.reflect.Modifier.isStatic(field.getModifiers()) && !field.isSynthetic()) {
                    field.setAccessible(true);
                    java.util.Collections.addAll(parts, field.getName() + "=", field.get(value));
                }
            }
        }
        return items(kind.getSimpleName() + "(", ")", java.lang.Math.max(1, parts.size() / 2), parts, depth);
    }

    /** The parts are labels and values in turn. */
    private static java.lang.String items(
            java.lang.String open, java.lang.String close, int length, java.util.List<java.lang.Object> parts, int depth)
            throws java.lang.Exception {
        java.lang.String shown = "";
        for (int index = 0; index < parts.size() && index < 2 * ITEMS && depth < DEPTH && nodes > 0; index += 2) {
            shown += (index > 0 ? ",[" : "[") + quote((java.lang.String) parts.get(index)) + "," + view(parts.get(index + 1), depth + 1) + "]";
        }
        return "[" + quote(open) + "," + quote(close) + "," + length + ",[" + shown + "]]";
    }
}
