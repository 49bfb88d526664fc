"""Pinned releases from each language's registry, through its own client."""

import json
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from cache import cache_home
from regressions import release as python_release

DEBIAN = "bookworm"


def call(folder: Path, *command: str) -> str:
    return subprocess.check_output(command, cwd=folder, text=True)


def unpack(archive: Path) -> Path:
    """The one folder that an archive holds."""
    tree = archive.with_name("tree")
    shutil.unpack_archive(archive, tree)
    return next(tree.iterdir())


def pypi(scratch: Path, name: str, version: str) -> Path:
    return Path(shutil.copytree(python_release(name, version), scratch / "tree"))


def crates(scratch: Path, name: str, version: str) -> Path:
    call(scratch, "cargo", "init", "-q", "--vcs=none", "--name=fetch")
    call(scratch, "cargo", "add", "-q", f"{name}@={version}")
    call(scratch, "cargo", "vendor", "-q")
    (scratch / "vendor" / name / ".cargo-checksum.json").unlink()
    return scratch / "vendor" / name


def npm(scratch: Path, name: str, version: str) -> Path:
    return unpack(
        scratch / call(scratch, "npm", "pack", "-s", f"{name}@{version}").strip()
    )


def go(scratch: Path, name: str, version: str) -> Path:
    module = f"{name}@{version}"
    found = json.loads(call(scratch, "go", "mod", "download", "-json", module))
    shutil.unpack_archive(found["Zip"], scratch)
    return scratch / module


def maven(scratch: Path, name: str, version: str) -> Path:
    """The sources and test sources of `group/artifact`, in Maven's layout with no POM."""
    for part, classifier in (("main", "sources"), ("test", "test-sources")):
        artifact = f"{name.replace('/', ':')}:{version}:jar:{classifier}"
        options = [f"-Dartifact={artifact}", f"-DoutputDirectory={scratch / part}"]
        call(scratch, "mvn", "--batch-mode", "-q", "dependency:copy", *options)
        with zipfile.ZipFile(next((scratch / part).iterdir())) as jar:
            for file in jar.namelist():
                kind = "java" if file.endswith(".java") else "resources"
                jar.extract(file, scratch / "tree/src" / part / kind)
    return scratch / "tree"


def debian(scratch: Path, name: str, version: str) -> Path:
    """The authors' own tarball. apt keeps its lists in `scratch`, not the system's."""
    targets = ["indextargets", "--no-release-info", "--format=$(REPO_URI)"]
    mirrors = call(scratch, "apt-get", *targets, f"Release: {DEBIAN}").split()
    if not mirrors:
        raise SystemExit(f"{name} needs apt with a source for Debian {DEBIAN}")
    (scratch / "lists/partial").mkdir(parents=True)
    (scratch / "sources.list").write_text(f"deb-src {mirrors[0]} {DEBIAN} main\n")
    places = {
        "Etc::SourceList": "sources.list",
        "Etc::SourceParts": "lists/partial",
        "State::Lists": "lists",
        "Cache": "lists",
    }
    apt = ["apt-get", "-qq", *(f"-oDir::{k}={scratch / v}" for k, v in places.items())]
    call(scratch, *apt, "update")
    call(scratch, *apt, "source", "--download-only", f"{name}={version}")
    return unpack(next(scratch.glob("*.orig.tar.?z")))


REGISTRIES = {
    client.__name__: client for client in (pypi, crates, npm, go, maven, debian)
}


def release(registry: str, name: str, version: str, runner: str | None) -> Path:
    """The unpacked release, with the npm packages in `runner` installed in it."""
    cache = cache_home() / "aprt-bench" / "projects"
    folder = cache / "-".join(filter(None, [name.split("/")[-1], version, runner]))
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        # Inside the cache, so that the last step is an atomic rename.
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            tree = REGISTRIES[registry](Path(scratch), name, version)
            if runner:
                # Beside the tree, or npm would install all its development tools too.
                call(
                    tree, "npm", "install", "-s", f"--prefix={scratch}", *runner.split()
                )
                Path(scratch, "node_modules").rename(tree / "node_modules")
            tree.rename(folder)
    return folder
