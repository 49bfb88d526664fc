"""Measures how aprt names and repairs the failures of a working day, in real projects.

Develop against the `build` half, and publish the figures of the `report` half.
Arguments after `--` go to aprt.
"""

import argparse
import ast
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import fetch
import judge
from cache import remembered
from case import TEST_LIMIT, Invalid, git, run
from regressions import interpreter
from summary import Record, cpu_name
from syntax import tokens
from toolchains import BY_SUFFIX, Toolchain

from repair import earlier, model_name

TABLES = Path(__file__).with_suffix("")
SUFFIXES = {
    "python": ".py",
    "rust": ".rs",
    "javascript": ".js",
    "go": ".go",
    "java": ".java",
    "cpp": ".cpp",
}
UNSTEADY = ("flaky", "order")
NO_FIX = ("environment", *UNSTEADY)
KINDS = (
    *("import", "build", "rename", "move", "signature", "missing_code", "wrong_data"),
    *("misuse", "uncommitted", "regression", "several", "outdated_test", *NO_FIX),
)
# The work lies on a green commit, is the last commit, is followed by five harmless
# ones, or is part of the only one.
STATES = ("uncommitted", "committed", "buried", "squashed")
# In `file`, `new` replaces `old`, which occurs once unless `all` is set. Without `old`
# the file is created, and with `remove` it is removed.
Edit = dict[str, Any]
Files = dict[str, bytes]


@dataclass(frozen=True)
class Fault:
    """One of the `faults` in everyday/<half>/<language>.toml, with its project."""

    language: str
    project: dict[str, str]  # As in projects.toml: registry, name, version, runner.
    name: str
    kind: str
    state: str
    work: list[Edit]  # The user's change, with the fault in it.
    setup: list[Edit] = field(default_factory=list)  # Part of the green commit.
    fix: list[Edit] = field(default_factory=list)  # The reference, on top of the work.
    keeps: list[Edit] = field(default_factory=list)  # Text that must survive a patch.

    @property
    def tools(self) -> Toolchain:
        return BY_SUFFIX[SUFFIXES[self.language]]

    @property
    def command(self) -> list[str]:
        usual = self.tools.command
        return [interpreter(), *usual[1:]] if self.language == "python" else usual


def faults(half: str) -> Iterator[Fault]:
    for table in sorted((TABLES / half).glob("*.toml")):
        project = tomllib.loads(table.read_text(encoding="utf-8"))
        for entry in project.pop("faults"):
            fault = Fault(table.stem, project, **entry)
            if fault.kind not in KINDS or fault.state not in STATES:
                sys.exit(f"{table}: {fault.name} has an unknown kind or state")
            if bool(fault.fix) == (fault.kind in NO_FIX):
                sys.exit(f"{table}: {fault.name}: `fix` is for all kinds but {NO_FIX}")
            yield fault


def edit(root: Path, edits: list[Edit]) -> None:
    """Makes the edits in turn. In a file with CRLF, a newline in them stands for that."""
    for change in edits:
        path = root / change["file"]
        if ("old" in change or change.get("remove")) and not path.is_file():
            raise Invalid(f"there is no {change['file']}")
        if change.get("remove"):
            path.unlink()
        elif "old" not in change:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(change["new"].encode())
        else:
            text = path.read_bytes()
            ending = b"\r\n" if b"\r\n" in text else b"\n"
            old, new = (
                re.sub(rb"\r?\n", ending, change[k].encode()) for k in ("old", "new")
            )
            count = text.count(old)
            if count == 0 or (count > 1 and not change.get("all")):
                raise Invalid(f"{change['file']} has {change['old']!r} {count} times")
            path.write_bytes(text.replace(old, new))


def lay_out(fault: Fault, root: Path) -> None:
    def commit(subject: str) -> None:
        git(root, "add", "-Af", ":!node_modules")
        git(root, "commit", "-qm", subject, "--allow-empty")

    registry, name, version = (
        fault.project[k] for k in ("registry", "name", "version")
    )
    release = fetch.release(registry, name, version, fault.project.get("runner"))
    shutil.copytree(release, root, symlinks=True)
    with (root / ".gitignore").open("a", encoding="utf-8") as ignored:
        ignored.write(f"\n{fault.tools.ignored}")
    git(root, "init", "-q")
    edit(root, fault.setup)
    if fault.state != "squashed":
        commit("Import")
    edit(root, fault.work)
    if fault.state != "uncommitted":
        commit("Import" if fault.state == "squashed" else "Carry on with the work")
    for n in range(1, 6) if fault.state == "buried" else ():
        with (root / "NOTES.md").open("a", encoding="utf-8") as notes:
            notes.write(f"- Step {n} towards the next release\n")
        commit(f"Note step {n} of the release")


@contextmanager
def fresh(fault: Fault) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="aprt-bench-") as folder:
        lay_out(fault, Path(folder, "project"))
        yield Path(folder, "project")


def files(root: Path) -> Files:
    names = git(root, "ls-files", "-coz", "--exclude-standard").split("\0")
    return {n: (root / n).read_bytes() for n in names if (root / n).is_file()}


def changed(before: Files, after: Files) -> set[str]:
    return {name for name in before | after if before.get(name) != after.get(name)}


def changed_tests(before: Files, after: Files) -> set[str]:
    def tests(name: str, text: bytes) -> object:
        named = re.search(r"(^|[/._-])(tests?|spec)\.\w+$", name)
        if named or judge.is_test_file(name):
            return text
        inline = rb"(?s)```.*?```|#\[cfg\(test\)\].*"
        return re.findall(inline, text) if name.endswith(".rs") else None

    return {
        name
        for name in changed(before, after)
        if tests(name, before.get(name, b"")) != tests(name, after.get(name, b""))
    }


def keeps(fault: Fault, tree: Files) -> bool:
    """Whether the user's work is still there, whitespace aside."""
    return all(
        b"".join(kept["text"].encode().split())
        in b"".join(tree.get(kept["file"], b"").split())
        for kept in fault.keeps
    )


def alike(name: str, one: bytes, other: bytes) -> bool:
    """Whether two texts are the same but for layout, comments and the order of lines."""
    texts = [text.decode(errors="replace") for text in (one, other)]
    if name.endswith(".py"):
        try:
            a, b = (ast.unparse(ast.parse(text)).splitlines() for text in texts)
        except SyntaxError:
            return False
        return sorted(a) == sorted(b)

    def lines(text: str) -> list[list[str]]:
        bare = re.sub(r"(?sm)^\s*/\*.*?\*/", "", text)
        return sorted(filter(None, map(tokens, bare.splitlines())))

    return tokens(texts[0]) == tokens(texts[1]) or lines(texts[0]) == lines(texts[1])


def passed(fault: Fault, root: Path) -> int:
    code, output = run(fault.command, root, TEST_LIMIT)
    return fault.tools.passed(output) if code == 0 else 0


def reference(fault: Fault) -> Files:
    with fresh(fault) as root:
        edit(root, fault.fix)
        return files(root)


def validate(fault: Fault) -> int:
    """How many tests pass with the reference, if the work is red and the fix is green."""

    def check() -> int:
        with fresh(fault) as root:
            if run(fault.command, root, TEST_LIMIT)[0] == 0:
                raise Invalid("the work passes")
            if not fault.fix:
                return 0
            edit(root, fault.fix)
            if count := passed(fault, root):
                return count
            raise Invalid("the reference fails")

    if not keeps(fault, reference(fault)):
        raise Invalid("the reference lacks the text to keep")
    key = ["everyday", fault.project, fault.command, fault.setup, fault.work, fault.fix]
    return 0 if fault.kind in UNSTEADY else remembered(key, check)


def verdict(fault: Fault, patch: str, expected: int) -> Record:
    """Judges a patch in a copy of the user's working tree that aprt has not seen."""
    with fresh(fault) as root:
        before, wanted = files(root), reference(fault)
        try:
            git(root, "apply", stdin=patch)
        except subprocess.CalledProcessError:
            return {"note": "the patch does not apply"}
        after, note = files(root), None
        if extra := changed_tests(before, after) - changed_tests(before, wanted):
            note = f"the patch changes the tests in {', '.join(sorted(extra))}"
        elif fault.kind == "outdated_test" and (
            changed(before, after) - changed(before, wanted)
        ):
            note = "the test's patch changes other files too"
        elif passed(fault, root) < expected:
            note = "the tests do not pass"
    exact = all(
        alike(name, after.get(name, b""), wanted.get(name, b""))
        for name in changed(after, wanted)
    )
    return {
        "passes": note is None,
        "keeps": keeps(fault, after),
        "exact": note is None and exact,
        "note": note,
    }


def assess(fault: Fault, reply: Record, expected: int) -> Record:
    diagnosis = reply.get("diagnosis") or {}
    record = {
        "status": reply.get("status", "error"),
        "said": diagnosis.get("kind"),
        "right_kind": diagnosis.get("kind") == fault.kind,
        "text": diagnosis.get("text"),
        **dict.fromkeys(("passes", "keeps", "exact"), False),
        "note": reply.get("error"),
        **{key: reply.get(key) for key in ("patch", "test_patch", "warnings")},
    }
    outdated = fault.kind == "outdated_test"
    patch = reply.get("test_patch" if outdated else "patch")
    if patch and fault.fix:
        record |= verdict(fault, patch, expected)
    success = not fault.fix or (record["passes"] and record["keeps"])
    if outdated or not fault.fix:
        success = success and record["right_kind"] and not reply.get("patch")
        if reply.get("patch"):
            record["note"] = "a patch to code that is right"
    return {**record, "success": success}


def measure(fault: Fault, args: argparse.Namespace) -> Record:
    expected = validate(fault)
    aprt = [str(args.aprt.resolve()), "fix", "--json", "--yes", *args.extra]
    if fault.language == "python":
        aprt += ["--", *fault.command]
    with fresh(fault) as root:
        start = time.monotonic()
        code, output = run(aprt, root, args.limit)
        seconds = time.monotonic() - start
    try:
        reply = json.loads(output)
    except ValueError:
        reason = "killed at the limit" if code is None else f"exit code {code}, no JSON"
        reply = {"error": reason}
    own = reply.get("seconds")
    return {
        **assess(fault, reply, expected),
        "seconds": round(seconds, 2),
        "beyond_tests": round(own["total"] - own["tests"], 2) if own else None,
        "aprt_seconds": own,
        "model": model_name(reply, args.extra),
        "cpu": cpu_name(),
    }


def describe(record: Record) -> str:
    head = f"{record['case']:<36} {record['kind']:<13}"
    if record["status"] == "invalid":
        return f"{head} invalid: {record['note']}"
    beyond = "?" if record["beyond_tests"] is None else f"{record['beyond_tests']:.1f}"
    facts = [
        f"said {record['said']} ({'right' if record['right_kind'] else 'wrong'})",
        record["status"],
        *(key for key in ("passes", "keeps", "exact") if record[key]),
        *(["LOSES WORK"] if record["passes"] and not record["keeps"] else []),
        f"{record['seconds']:.1f} s ({beyond} s beyond the tests)",
    ]
    details = [record[key] for key in ("text", "note", "patch", "test_patch")]
    details += [f"warning: {warning}" for warning in record["warnings"] or ()]
    lines = [line for text in details if text for line in str(text).splitlines()]
    head += f" {'ok  ' if record['success'] else 'FAIL'} {', '.join(facts)}"
    return "\n    ".join([head, *lines])


def summary(records: list[Record]) -> str:
    def row(label: str, own: list[Record]) -> str:
        keys = ("success", "right_kind", "passes", "exact")
        cells = [str(len(own)), *(str(sum(r[key] for r in own)) for key in keys)]
        for key in ("seconds", "beyond_tests"):
            times = [r[key] for r in own if r[key] is not None]
            cells.append(f"{statistics.median(times):.1f}" if times else "-")
        return f"{label:<14}" + "".join(f"{cell:>10}" for cell in cells)

    valid = [record for record in records if record["status"] != "invalid"]
    heads = ("cases", "success", "kind", "pass", "exact", "median s", "beyond s")
    lines = [" " * 14 + "".join(f"{head:>10}" for head in heads)]
    for key, labels in (("kind", KINDS), ("language", SUFFIXES)):
        groups = {label: [r for r in valid if r[key] == label] for label in labels}
        lines += [*(row(label, own) for label, own in groups.items() if own), ""]
    lines.append(row("all", valid))
    if len(valid) < len(records):
        lines.append(f"{len(records) - len(valid)} invalid, not counted")
    for key in ("model", "cpu"):
        lines.append(f"{key}: {', '.join(sorted({record[key] for record in valid}))}")
    return "\n".join(lines)


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("half", choices=("build", "report", "unseen"))
    add("--language", action="append", choices=list(SUFFIXES), help="may be repeated")
    add("--kind", action="append", choices=KINDS, help="may be repeated")
    add("--name", action="append", help="may be repeated")
    add(
        "--aprt", type=Path, default=TABLES.resolve().parents[1] / "target/release/aprt"
    )
    add("--results", type=Path, help="JSON Lines file to append to and resume from")
    add("--limit", type=float, default=1800, help="seconds after which aprt is killed")
    add("--validate", action="store_true", help="check the cases, without aprt")
    add(
        "--lay-out", type=Path, metavar="DIR", help="leave the cases here, without aprt"
    )
    split = argv.index("--") if "--" in argv else len(argv)
    args = parser.parse_args(argv[:split])
    args.extra = argv[split + 1 :]
    return args


def prepare(chosen: dict[str, Fault], args: argparse.Namespace) -> bool:
    """Validates the cases, lays them out, or both, and says whether all went well."""
    sound = True
    for name, fault in chosen.items():
        try:
            if args.validate:
                count = validate(fault)
                print(name, f"valid, {count} pass" if count else "valid", flush=True)
            if args.lay_out:
                root = args.lay_out / name.replace("/", "-")
                lay_out(fault, root)
                print(root, flush=True)
        except (Invalid, FileExistsError) as reason:
            sound = False
            print(name, f"FAILED: {reason}", flush=True)
    return sound


def main() -> None:
    args = parse(sys.argv[1:])
    filters = {key: getattr(args, key) for key in ("language", "kind", "name")}
    chosen = {
        f"{fault.language}/{fault.name}": fault
        for fault in faults(args.half)
        if all(not only or getattr(fault, key) in only for key, only in filters.items())
    }
    if not chosen:
        sys.exit("no case matches")
    if args.validate or args.lay_out:
        sys.exit(0 if prepare(chosen, args) else 1)
    if not args.aprt.is_file():
        sys.exit(f"{args.aprt} is missing: run `cargo build --release`, or give --aprt")
    setting = {"suite": f"everyday/{args.half}", "extra": args.extra}
    done = earlier(args.results, setting)
    for name, fault in chosen.items():
        if name not in done:
            try:
                result = measure(fault, args)
            except Invalid as reason:
                result = {"status": "invalid", "note": str(reason)}
            about = {key: getattr(fault, key) for key in ("language", "kind", "state")}
            done[name] = {"case": name, "setting": setting, **about, **result}
            if args.results:
                with args.results.open("a", encoding="utf-8") as results:
                    print(json.dumps(done[name]), file=results)
        print(describe(done[name]), flush=True)
    print(f"\n{summary([done[name] for name in chosen])}")


if __name__ == "__main__":
    main()
