#!/usr/bin/env python3
"""Time llama.cpp on the work of `aprt models bench`. Rates are tokens per second."""

import argparse
import json
import resource
import statistics
import sys
from time import perf_counter

from llama import Llama

PROMPT, LONG_PROMPT, STEPS, RUNS = 512, 2000, 24, 3
BRANCHES = (1, 9, 16)


def prefill(lm: Llama, scored: int, length: int = PROMPT) -> float:
    lm.clear()
    rows = [(1000 + i * 7 % 9000, i, 0, i >= length - scored) for i in range(length)]
    start = perf_counter()
    lm.feed(rows)
    return length / (perf_counter() - start)


def decode(lm: Llama, count: int) -> float:
    start, branches = perf_counter(), range(1, count + 1)
    for b in branches:
        lm.fork(0, b, PROMPT)
    for step in range(STEPS):
        lm.feed([(2000 + b + step, PROMPT + step, b, True) for b in branches])
    rate = count * STEPS / (perf_counter() - start)
    for b in branches:
        lm.rewind(b, 0)
    return rate


def peak_megabytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak >> (20 if sys.platform == "darwin" else 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL.gguf")
    parser.add_argument("threads", type=int, nargs="?", default=2)
    args = parser.parse_args()
    # Neither Python nor cache that the work leaves empty is held against llama.cpp.
    python, context = peak_megabytes(), PROMPT + STEPS * max(BRANCHES)
    start = perf_counter()
    lm = Llama(args.model, args.threads, context, sequences=max(BRANCHES) + 1)
    result = {"load_s": perf_counter() - start}
    works = [("prefill_512", prefill, 1), ("score_128_of_512", prefill, 128)]
    for name, work, size in works + [(f"decode_x{n}", decode, n) for n in BRANCHES]:
        result[name] = statistics.median(work(lm, size) for _ in range(RUNS))
    result["peak_rss_mb"] = peak_megabytes() - python
    longer = Llama(args.model, args.threads, LONG_PROMPT, sequences=1)
    result["prefill_2000"] = prefill(longer, 1, LONG_PROMPT)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
