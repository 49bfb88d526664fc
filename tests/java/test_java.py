"""Drives the Java driver as aprt does, with real Maven and Gradle."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[2]
JACOCO = "org.jacoco:org.jacoco.core:0.8.16"
PAGES = "core/src/main/java/blog/core/Pages.java"
FOOTER = "app/src/main/java/blog/app/Footer.java"
FOOTER_TEST = "app/src/test/java/blog/app/FooterTest.java"
PARTIAL, FULL = "blog.app.FooterTest::partialPage", "blog.app.FooterTest::fullPages"
LAST_LINE = "return items % size == 0 ? full : full - 1;"
ODD = """package PACKAGE;
import java.util.stream.Stream;
import org.junit.jupiter.api.*;

@DisplayName("Odd ones")
class OddTest {
    @Test void same() {}
    @Test @Disabled void off() {}
    @Test void assumes() { Assumptions.assumeTrue(false); }
    @TestFactory Stream<DynamicTest> many() {
        return Stream.of(1, 2).map(n ->
            DynamicTest.dynamicTest("no. " + n, () -> Assertions.assertEquals(1, n)));
    }
    @Nested @DisplayName("within")
    class Inner {
        @Test @DisplayName("a::b") void same() {}
    }
}

class SetupTest {
    @BeforeAll static void up() { throw new IllegalStateException("no database"); }
    @Test void never() {}
}
"""
ODD_OUTCOMES = {
    "OddTest::same": "passed",
    "OddTest::off": "skipped",
    "OddTest::assumes": "skipped",
    "OddTest::many": "failed",
    "OddTest$Inner::same": "passed",
    "SetupTest::(setup)": "failed",
}

THRESHOLD = """<plugin>
  <groupId>org.jacoco</groupId><artifactId>jacoco-maven-plugin</artifactId>
  <version>0.8.16</version>
  <executions>
    <execution><goals><goal>prepare-agent</goal></goals></execution>
    <execution>
      <id>check</id><phase>test</phase><goals><goal>check</goal></goals>
      <configuration><rules><rule><limits>
        <limit><counter>METHOD</counter><value>TOTALCOUNT</value><minimum>99</minimum></limit>
      </limits></rule></rules></configuration>
    </execution>
  </executions>
</plugin>"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    home = tmp_path_factory.mktemp("driver")
    shutil.copytree(REPO / "src/testing/runners/java/driver", home, dirs_exist_ok=True)
    subprocess.run(["javac", "-d", home, *home.glob("*.java")], check=True)
    return ["java", "-XX:TieredStopAtLevel=1", "-cp", home, "aprt.Driver"]


class Project:
    def __init__(self, driver, folder, name, *command):
        self.driver, self.folder, self.command = driver, folder, command
        self.root, self.origin = folder / "the copy", folder / "origin"
        self.log, self.server = folder / "log", None
        for tree in (self.root, self.origin):
            shutil.copytree(REPO / "tests" / "fixtures" / "projects" / name, tree)

    def start(self, mode, **options):
        return subprocess.Popen(
            [*self.driver, mode, *self.command],
            cwd=self.root,
            env={**os.environ, "APRT_REQUEST": str(self.folder / "request")},
            text=True,
            start_new_session=True,
            **options,
        )

    def run(self, only=None, **fields):
        """Returns the tests by id, and keeps the events, the exit code and the log."""
        report, request = self.folder / "report", self.folder / "request"
        report.write_text("")
        self.log.write_text("")
        paths = {"report": report, "root": self.root, "origin": self.origin}
        usual = {"work": self.folder / "work", "only": only, "timeout": 20}
        request.write_text(json.dumps({**paths, **usual, **fields}, default=str))
        with self.log.open("a") as log:
            if only is None:
                self.last = self.start("run", stdout=log, stderr=log)
                self.code = self.last.wait(300)
            else:
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
                self.server = self.server or self.start("serve", stderr=log, **pipes)
                print(request, file=self.server.stdin, flush=True)
                self.code = int(self.server.stdout.readline())
        self.events = [json.loads(line) for line in report.read_text().splitlines()]
        return {event["id"]: event for event in self.of("test")}

    def quick(self, *only, **fields):
        tests = self.run(only, **fields)
        assert self.log.read_text() == "", "the build tool ran"
        return tests

    def of(self, kind):
        return [event for event in self.events if event["event"] == kind]

    @contextmanager
    def patched(self, file, old, new):
        path = self.root / file
        before = path.read_text()
        assert old in before
        path.write_text(before.replace(old, new))
        try:
            yield
        finally:
            path.write_text(before)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.server:
            os.killpg(self.server.pid, signal.SIGKILL)
            self.server.communicate()


def fetch_jacoco(folder):
    fetch = ["mvn", "-q", "dependency:get", f"-Dartifact={JACOCO}"]
    subprocess.run(fetch, cwd=folder, check=True)


def outcomes(tests, package=""):
    return {id.removeprefix(package): test["outcome"] for id, test in tests.items()}


def places(test):
    return [(frame["file"], frame["line"]) for frame in test["frames"]]


def essence(tests):
    """What aprt compares between the user's command and the shortcut."""
    keys = ("outcome", "message", "frames", "file", "line")
    return {id: [test.get(key) for key in keys] for id, test in tests.items()}


@pytest.fixture(scope="module")
def maven(driver, tmp_path_factory):
    folder = tmp_path_factory.mktemp("maven")
    with Project(driver, folder, "maven", "mvn", "-q", "test") as project:
        odd = project.root / "core/src/test/java/blog/core/OddTest.java"
        odd.write_text(ODD.replace("PACKAGE", "blog.core"))
        stale = project.root / "core/target/surefire-reports/TEST-blog.Gone.xml"
        stale.parent.mkdir(parents=True)
        stale.write_text('<testsuite><testcase classname="Gone" name="a"/></testsuite>')
        project.baseline = project.run()
        assert (project.code, project.events[-1]["event"]) == (1, "done")
        yield project


def test_maven_goes_on_past_a_failing_module(maven):
    assert outcomes(maven.baseline, "blog.core.") == {
        **ODD_OUTCOMES,
        "PagesTest::fullPages": "passed",
        "PagesTest::offsets": "passed",
        FULL: "passed",
        PARTIAL: "failed",
    }
    test = maven.baseline[PARTIAL]
    assert test["message"].endswith("expected: <Page 1 of 3> but was: <Page 1 of 1>")
    assert places(test) == [(test["file"], test["line"])] == [(FOOTER_TEST, 15)]


def test_the_shortcut_agrees_with_maven(maven):
    assert essence(maven.quick(*maven.baseline)) == essence(maven.baseline)


def test_a_patch_reaches_the_module_that_depends_on_it(maven):
    with maven.patched(PAGES, "full - 1", "full + 1"):
        assert outcomes(maven.quick(PARTIAL)) == {PARTIAL: "passed"}
        assert maven.code == 0
    assert outcomes(maven.quick(PARTIAL)) == {PARTIAL: "failed"}


def test_a_candidate_that_does_not_compile(maven):
    with maven.patched(PAGES, "full - 1", "fool"):
        test = maven.quick(PARTIAL)["the build"]
    assert places(test) == [(PAGES, 7)]
    assert "fool" in test["message"]
    assert not maven.of("start")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("while (items == 21) {}", "Timeout: still running after 0.5 s"),
        ('while (items == 21) System.out.print("0\\n");', "Timeout: still running"),
        ("if (items == 21) System.exit(0);", "The JVM ended during this test"),
        ("if (items == 21) count(items, size);", "StackOverflowError"),
    ],
)
def test_the_server_survives(maven, code, message):
    with maven.patched(PAGES, LAST_LINE, f"{code} return 3;"):
        tests = maven.quick(PARTIAL, FULL, timeout=0.5, patient=True)
    assert outcomes(tests) == {PARTIAL: "failed", FULL: "passed"}
    assert tests[PARTIAL]["message"].startswith(message)
    assert "exit" in code or places(tests[PARTIAL])[-1] == (PAGES, 7)


def test_coverage_is_per_test_and_has_the_line_that_throws(maven):
    fetch_jacoco(maven.folder)
    offsets = "blog.core.PagesTest::offsets"
    with maven.patched(PAGES, "full - 1", "full / 0"):
        tests = maven.quick(PARTIAL, offsets, coverage=True)
    assert tests[offsets]["lines"][PAGES] == [12]
    assert tests[PARTIAL]["lines"][PAGES] == [7]
    assert tests[PARTIAL]["lines"][FOOTER] == [7]


def test_maven_reports_compile_errors(driver, tmp_path):
    project = Project(driver, tmp_path, "maven", "mvn", "test")
    with project.patched(FOOTER, "Pages.count", "Pages.cont"):
        tests = project.run()
    assert places(tests["the build"]) == [(FOOTER, 7)]
    assert "cont(" in tests["the build"]["message"]
    assert tests["blog.core.PagesTest::offsets"]["outcome"] == "passed"


def test_junit4_with_a_hang_and_then_a_changed_constant(driver, tmp_path):
    prices, hung = "src/main/java/shop/Prices.java", "shop.PricesTest::tenPercentOff"
    with Project(driver, tmp_path, "maven-junit4", "mvn", "test") as project:
        with project.patched(prices, "return cents +", "while (percent > 0); return"):
            tests = project.run(timeout=1, patient=True)
        assert outcomes(tests, "shop.PricesTest::") == {
            "noDiscount": "failed",
            "freeShipping": "passed",
            "tenPercentOff": "failed",
        }
        assert tests[hung]["message"] == "Timeout: still running after 1.0 s"
        assert places(tests[hung])[-1] == (prices, 7)

        assert "expected:<1800> but was:<2200>" in project.quick(hung)[hung]["message"]
        with project.patched(
            prices, "+ discount;", "- discount; } static int N = 1; {"
        ):
            assert outcomes(project.run([hung])) == {hung: "passed"}
        assert "needs a build" in project.log.read_text()


def test_the_default_surefire_of_maven_3_8(driver, tmp_path):
    prices, ten = "src/main/java/shop/Prices.java", "shop.PricesTest::tenPercentOff"
    fetch_jacoco(tmp_path)
    with (
        Project(driver, tmp_path, "maven-junit4", "mvn", "-q", "test") as project,
        project.patched("pom.xml", "3.5.4", "2.12.4"),
    ):
        built = project.run([ten])
        assert outcomes(built, "shop.PricesTest::") == {
            "noDiscount": "passed",
            "freeShipping": "passed",
            "tenPercentOff": "failed",
        }
        covered = project.quick(*built, coverage=True)
        assert essence(covered) == essence(built)
        assert covered[ten]["lines"][prices] == [6, 7]
        assert not project.of("advice")
        with project.patched(prices, "+ discount", "- discount"):
            assert outcomes(project.quick(ten)) == {ten: "passed"}

        tests = project.run([ten, "shop.GoneTest::gone"], coverage=True)
        assert essence(tests) == essence(built)
        [advice] = project.of("advice")
        assert advice["message"].endswith("known for shop.GoneTest::gone")


def test_an_early_exit_is_not_a_pass(driver, tmp_path):
    project = Project(driver, tmp_path, "maven-junit4", "mvn", "test")
    prices = "src/main/java/shop/Prices.java"
    with project.patched(prices, "int discount =", "System.exit(0); int discount ="):
        tests = project.run()
    assert outcomes(tests) == {"shop.PricesTest::(setup)": "failed"}
    assert (project.code, project.of("done")) == (2, [])


def test_a_failure_whose_report_is_overwritten_is_not_a_pass(driver, tmp_path):
    project = Project(driver, tmp_path, "maven-junit4", "mvn", "-q", "test")
    prices = "src/main/java/shop/Prices.java"
    again = """3.5.4</version><executions><execution>
      <id>again</id><goals><goal>test</goal></goals>
      <configuration><argLine>-Dsign=-1</argLine></configuration>
    </execution></executions>"""
    with (
        project.patched("pom.xml", "3.5.4</version>", again),
        project.patched(
            prices, "+ discount", '+ Integer.getInteger("sign", 1) * discount'
        ),
    ):
        tests = project.run()
    assert tests["shop.PricesTest::(setup)"]["message"].endswith("but was:<2200>")
    assert project.code == 1


def test_errors_where_the_pom_forbids_ignoring_them(driver, tmp_path):
    project = Project(driver, tmp_path, "maven-junit4", "mvn", "-q", "test")
    strict = """3.5.4</version>
      <configuration><testFailureIgnore>false</testFailureIgnore></configuration>"""
    with (
        project.patched("pom.xml", "3.5.4</version>", strict),
        project.patched("src/main/java/shop/Prices.java", "+ discount", "/ 0"),
    ):
        project.run()
    assert (project.code, project.events[-1]["event"]) == (1, "done")


def test_a_coverage_threshold_holds_only_for_the_whole_suite(driver, tmp_path):
    prices, ten = "src/main/java/shop/Prices.java", "shop.PricesTest::tenPercentOff"
    project = Project(driver, tmp_path, "maven-junit4", "mvn", "-q", "test")
    with project.patched("pom.xml", "</plugins>", THRESHOLD + "</plugins>"):
        project.run()
        assert (project.code, project.events[-1]["event"]) == (1, "done")
        with (
            project,
            project.patched(prices, "+ discount;", "- discount; } static int N = 1; {"),
        ):
            assert outcomes(project.run([ten])) == {ten: "passed"}
            assert "needs a build" in project.log.read_text()
            assert project.code == 0
            project.run()
            assert (project.code, project.of("done")) == (2, [])


def test_gradle(driver, tmp_path):
    source, ends = "src/main/java/ranges/Range.java", "ranges.RangeTest::holdsItsEnds"
    with Project(driver, tmp_path, "gradle", "gradle", "test") as project:
        odd = project.root / "src/test/java/ranges/OddTest.java"
        odd.write_text(ODD.replace("PACKAGE", "ranges"))
        with (project.root / "build.gradle").open("a") as script:
            script.write("println 'daemon ' + new File('/proc/self/stat').text\n")
        (project.root / "gradle.properties").write_text(
            "org.gradle.unsafe.isolated-projects=true\n"
        )
        baseline = project.run()
        group = re.search(r"daemon \d+ \(.*\) . \d+ (\d+)", project.log.read_text())
        assert int(group[1]) == project.last.pid
        assert outcomes(baseline, "ranges.") == {
            **ODD_OUTCOMES,
            "RangeTest::holdsItsEnds": "failed",
            "RangeTest::lacksOthers": "passed",
            "RangeTest::size": "passed",
        }
        assert project.code == 1
        assert essence(project.quick(*baseline)) == essence(baseline)
        with project.patched(source, "value < high", "value <= high"):
            assert outcomes(project.quick(ends)) == {ends: "passed"}
