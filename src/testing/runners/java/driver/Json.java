package aprt;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** A JSON object. The JDK has no parser, and the driver may depend on nothing else. */
final class Json {
    private final Map<String, Object> fields = new LinkedHashMap<>();

    static Json parse(String text) {
        return (Json) new Parser(text).value();
    }

    Json with(String key, Object value) {
        fields.put(key, value);
        return this;
    }

    boolean has(String key) {
        return fields.get(key) != null;
    }

    boolean flag(String key) {
        return Boolean.TRUE.equals(fields.get(key));
    }

    double number(String key) {
        return has(key) ? ((Number) fields.get(key)).doubleValue() : 0;
    }

    String string(String key) {
        return has(key) ? fields.get(key).toString() : "";
    }

    Json object(String key) {
        return has(key) ? (Json) fields.get(key) : new Json();
    }

    <T> List<T> list(String key, Class<T> type) {
        Collection<?> items = has(key) ? (Collection<?>) fields.get(key) : List.of();
        return items.stream().map(type::cast).collect(Collectors.toList());
    }

    List<String> strings(String key) {
        return list(key, String.class);
    }

    Collection<String> keys() {
        return fields.keySet();
    }

    Map<String, String> toMap() {
        return keys().stream().collect(Collectors.toMap(key -> key, this::string));
    }

    static Json of(Map<String, ?> map) {
        Json json = new Json();
        json.fields.putAll(map);
        return json;
    }

    /** One line of ASCII, so that no stream's encoding matters. */
    @Override
    public String toString() {
        return fields.entrySet().stream()
                .map(field -> write(field.getKey()) + ":" + write(field.getValue()))
                .collect(Collectors.joining(",", "{", "}"));
    }

    private static String write(Object value) {
        if (value instanceof Collection) {
            return ((Collection<?>) value).stream().map(Json::write).collect(Collectors.joining(",", "[", "]"));
        }
        if (!(value instanceof String)) {
            return String.valueOf(value);
        }
        StringBuilder quoted = new StringBuilder("\"");
        ((String) value).codePoints().forEach(point -> {
            // Strict parsers refuse half of a surrogate pair.
            for (char unit : Character.toChars(Character.getType(point) == Character.SURROGATE ? '?' : point)) {
                if (unit < ' ' || unit > '~' || unit == '"' || unit == '\\') {
                    quoted.append("\\u").append(Integer.toHexString(0x10000 | unit), 1, 5);
                } else {
                    quoted.append(unit);
                }
            }
        });
        return quoted.append('"').toString();
    }

    private static final class Parser {
        private final String text;
        private int at;

        Parser(String text) {
            this.text = text;
        }

        Object value() {
            if (eat('{')) {
                Json object = new Json();
                while (!eat('}')) {
                    String key = (String) value();
                    eat(':');
                    object.with(key, value());
                    eat(',');
                }
                return object;
            }
            if (eat('[')) {
                List<Object> items = new ArrayList<>();
                while (!eat(']')) {
                    items.add(value());
                    eat(',');
                }
                return items;
            }
            return eat('"') ? string() : word();
        }

        private Object word() {
            int start = at;
            while (",]} \t\r\n".indexOf(text.charAt(at)) < 0) {
                at++;
            }
            String word = text.substring(start, at);
            if (word.equals("true") || word.equals("false")) {
                return Boolean.valueOf(word);
            }
            return word.equals("null") ? null : Double.valueOf(word);
        }

        private String string() {
            StringBuilder string = new StringBuilder();
            for (char next = text.charAt(at++); next != '"'; next = text.charAt(at++)) {
                if (next != '\\') {
                    string.append(next);
                } else if (text.charAt(at) == 'u') {
                    string.append((char) Integer.parseInt(text, at + 1, at + 5, 16));
                    at += 5;
                } else {
                    string.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(at++))));
                }
            }
            return string.toString();
        }

        private boolean eat(char wanted) {
            while (Character.isWhitespace(text.charAt(at))) {
                at++;
            }
            boolean found = text.charAt(at) == wanted;
            at += found ? 1 : 0;
            return found;
        }
    }
}
