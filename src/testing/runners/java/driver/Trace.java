package aprt;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reads a stack trace as an exception or a thread dump prints it. */
final class Trace {
    private static final int MOST_FRAMES = 50;
    private static final String CAUSE = "\nCaused by: ";
    private static final Pattern FRAME =
            Pattern.compile("(?m)^\\s+at (?:\\S*/)?([^\\s(/]+)\\.([^.(\\n]+)\\((?:[^/)]*/)?([^:)]+):(\\d+)\\)");

    private Trace() {}

    static final class Frame {
        final String type;
        final String method;
        final String file;
        final int line;

        Frame(String type, String method, String file, int line) {
            this.type = type;
            this.method = method;
            this.file = file;
            this.line = line;
        }

        Json toJson() {
            return new Json().with("file", file).with("line", line);
        }
    }

    /** The project's own frames, outermost first, and then those of each cause. */
    static List<Frame> frames(String trace, Tree tree, Path near) {
        List<Frame> frames = new ArrayList<>();
        for (String exception : trace.split(CAUSE)) {
            int start = frames.size();
            for (Matcher at = FRAME.matcher(exception); at.find();) {
                tree.source(at.group(1), at.group(3), near).ifPresent(file ->
                        frames.add(start, new Frame(at.group(1), at.group(2), file, Integer.parseInt(at.group(4)))));
            }
        }
        return frames;
    }

    /** Each place once. Where a stack overflows differs from run to run, so only its cycle is kept. */
    static List<Json> places(String trace, List<Frame> frames) {
        List<String> places = frames.stream().map(frame -> frame.toJson().toString()).collect(Collectors.toList());
        List<Json> kept = new ArrayList<>();
        boolean overflow = trace.startsWith(StackOverflowError.class.getName());
        for (int at = 0; at < places.size(); at++) {
            String place = places.get(at);
            if (places.indexOf(place) == at && (!overflow || Collections.frequency(places, place) > 1)) {
                kept.add(frames.get(at).toJson());
            }
        }
        if (overflow) {
            kept.sort(Comparator.comparing(Json::toString));
        }
        return kept.subList(Math.max(0, kept.size() - MOST_FRAMES), kept.size());
    }

    /** The exception and its deepest cause, without packages or frames. */
    static String message(String trace) {
        String[] chain = trace.split(CAUSE);
        String first = headline(chain[0]);
        String last = headline(chain[chain.length - 1]);
        return first.contains(last) ? first : first + CAUSE + last;
    }

    private static String headline(String exception) {
        return exception.split("\\R\\t+(at |\\.\\.\\. \\d)", 2)[0].strip().replaceFirst("^([a-z]\\w*\\.)+(?=[A-Z])", "");
    }

    static String timeout(double seconds) {
        return "Timeout: still running after " + Math.round(seconds * 10) / 10.0 + " s";
    }

    static String withoutColours(String text) {
        return text.replaceAll("\\e\\[[\\d;]*[A-Za-z]", "");
    }

    static String clip(String text, int limit) {
        String mark = "\n[... cut ...]\n";
        int half = (limit - mark.length()) / 2;
        return text.length() <= limit ? text : text.substring(0, half) + mark + text.substring(text.length() - half);
    }
}
