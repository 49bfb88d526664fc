#!/usr/bin/env python3
"""Time aprt's decoder beside llama.cpp on one GGUF file, and print Markdown.

Run it with a Python that has a native build of the peer:
CMAKE_ARGS=-DGGML_NATIVE=ON pip install llama-cpp-python
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from summary import cpu_name

Figures = dict[str, float]

LABELS = {
    "prefill_512": "prefill 512 tokens, tokens/s",
    "prefill_2000": "prefill 2,000 tokens, tokens/s",
    "score_128_of_512": "the same, scoring the last 128, tokens/s",
    "decode_x1": "decode 1 branch, tokens/s",
    "decode_x9": "decode 9 branches, tokens/s",
    "decode_x16": "decode 16 branches, tokens/s",
    "peak_rss_mb": "peak memory, MB",
    "load_s": "time to load, s",
}
LIMITS = {
    "prefill / multiplying alone, tokens/s": ("prefill_512", "limit_of_prefill"),
    "1 branch / reading the weights alone, tokens/s": (
        "decode_x1",
        "limit_of_decode_x1",
    ),
}
OWN = {
    "rewrite with a draft / without, tokens/s": ("rewrite_with_draft", "rewrite_plain"),
    "sampled, with a draft / without, tokens/s": ("sample_with_draft", "sample_plain"),
    "SEARCH/REPLACE, with a draft / without, tokens/s": (
        "edit_with_draft",
        "edit_plain",
    ),
    "branch during a prefill / one decode step, ms": (
        "branch_during_prefill_ms",
        "decode_step_ms",
    ),
}


def measure(command: list[str]) -> Figures:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    figures: Figures = json.loads(done.stdout)
    # The rounds show the spread that the medians hide.
    print(json.dumps(figures), file=sys.stderr)
    return figures


def row(label: str, *sides: tuple[list[Figures], str]) -> str:
    a, b = (statistics.median(run[name] for run in runs) for runs, name in sides)
    digits = 3 if min(a, b) < 1 else 1
    return f"| {label} | {a:.{digits}f} | {b:.{digits}f} | {a / b:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL.gguf")
    parser.add_argument("--aprt", default="aprt", metavar="PATH")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, metavar="N")
    args = parser.parse_args()
    if args.rounds < 1 or not args.model.is_file():
        parser.error("needs a model file and at least one round")
    model, threads = str(args.model.resolve()), str(args.threads)
    peer = [
        sys.executable,
        str(Path(__file__).parent / "peer/speed.py"),
        model,
        threads,
    ]
    aprt = [args.aprt, "models", "bench", model, "--json", "--threads", threads]
    aprt += ["--device", "cpu"]

    # Or whichever runs first would pay for the disk.
    with args.model.open("rb") as file:
        while file.read(1 << 20):
            pass
    theirs, ours = [], []
    # In turn, so that a change in the machine's load falls on both.
    for _ in range(args.rounds):
        theirs.append(measure(peer))
        ours.append(measure(aprt))
    print(
        f"{args.model.name}, {cpu_name()}, {threads} threads, median of {args.rounds}"
    )
    print("\n| work | aprt | llama.cpp | ratio |\n| --- | ---: | ---: | ---: |")
    for name, label in LABELS.items():
        print(row(label, (ours, name), (theirs, name)), flush=True)

    print(
        "\n| aprt against itself | first | second | ratio |\n| --- | ---: | ---: | ---: |"
    )
    for label, (rate, limit) in LIMITS.items():
        # There are none without aprt's kernels, and only one for a mixture of experts.
        if limit in ours[0]:
            print(row(label, (ours, rate), (ours, limit)), flush=True)
    # Once: it is slow, and repeats each measurement itself.
    rewrite = [measure([*aprt, "--rewrite"])]
    for label, (first, second) in OWN.items():
        print(row(label, (rewrite, first), (rewrite, second)))


if __name__ == "__main__":
    main()
