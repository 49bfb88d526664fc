package aprt;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;
import org.xml.sax.SAXException;

/** One {@code TEST-CLASS.xml}. */
final class SurefireReport {
    final Map<String, String> properties = new TreeMap<>();
    final Path folder;
    final String outermost;
    private final Element suite;

    private SurefireReport(Element suite, Path file) {
        this.suite = suite;
        folder = file.getParent();
        outermost = file.getFileName().toString().replaceFirst("^TEST-([^$-]*).*\\.xml$", "$1");
        all(suite, "property").forEach(entry -> properties.put(entry.getAttribute("name"), entry.getAttribute("value")));
    }

    /** Empty if the file was cut short. */
    static Optional<SurefireReport> read(Path file) throws IOException {
        try {
            DocumentBuilderFactory factory = DocumentBuilderFactory.newDefaultInstance();
            factory.setFeature("http://apache.org/xml/features/disallow-doctype-decl", true);
            Element suite = factory.newDocumentBuilder().parse(file.toFile()).getDocumentElement();
            return Optional.of(new SurefireReport(suite, file));
        } catch (SAXException | ParserConfigurationException error) {
            return Optional.empty();
        }
    }

    /** Whether it comes from a Surefire as old as Maven 3.8's default, which names no schema. */
    boolean isOld() {
        return !suite.hasAttribute("xmlns:xsi");
    }

    private static List<Element> all(Element parent, String tag) {
        NodeList nodes = parent.getElementsByTagName(tag);
        return IntStream.range(0, nodes.getLength()).mapToObj(at -> (Element) nodes.item(at)).collect(Collectors.toList());
    }

    List<Json> invocations(TestJvm jvm) throws IOException {
        List<Json> invocations = new ArrayList<>();
        for (Element test : all(suite, "testcase")) {
            String name = test.getAttribute("name");
            String id = Ids.of(type(test.getAttribute("classname"), name, jvm), name);
            Optional<String> trace = Stream.of("failure", "error", "flakyFailure", "flakyError")
                    .flatMap(tag -> all(test, tag).stream()).findFirst().map(SurefireReport::trace);
            String outcome = trace.isPresent() ? "failed" : all(test, "skipped").isEmpty() ? "passed" : "skipped";
            double seconds = Double.parseDouble("0" + test.getAttribute("time").replaceAll("[^\\d.]", ""));
            invocations.add(Results.invocation(id, outcome, seconds, trace.orElse("")));
        }
        return invocations;
    }

    private static String trace(Element failure) {
        String text = failure.getTextContent();
        return text.isBlank() ? failure.getAttribute("type") + ": " + failure.getAttribute("message") : text;
    }

    /** Some versions give a class's display name. Both that and the method's name are in its class file. */
    private String type(String given, String name, TestJvm jvm) throws IOException {
        List<Path> folders = jvm.classPath.stream().filter(Files::isDirectory).collect(Collectors.toList());
        boolean isName = given.matches("[\\w.$]+");
        if (isName && folders.stream().anyMatch(at -> Files.exists(at.resolve(given.replace('.', '/') + ".class")))) {
            return given;
        }
        int dot = outermost.lastIndexOf('.') + 1;
        List<Path> family = new ArrayList<>();
        for (Path folder : folders) {
            Path home = folder.resolve(outermost.substring(0, dot).replace('.', '/'));
            family.addAll(Tree.find(home, 1, Pattern.quote(outermost.substring(dot)) + "(\\$\\D[^$]*)*\\.class"));
        }
        String method = Ids.method(Ids.of(outermost, name));
        Comparator<Path> likeness = Comparator.comparing((Path file) -> holds(file, method))
                .thenComparing(file -> holds(file, given))
                .thenComparing(file -> -file.toString().length());
        return family.stream().max(likeness)
                .map(file -> outermost.substring(0, dot) + file.getFileName().toString().replaceFirst("\\.class$", ""))
                .orElse(isName ? given : outermost);
    }

    /** A constant's text follows its length in the pool. */
    private static boolean holds(Path classFile, String constant) {
        boolean measurable = constant.length() < 128 && constant.chars().allMatch(unit -> unit < 128);
        return Tree.read(classFile).contains(measurable ? (char) constant.length() + constant : constant);
    }
}
