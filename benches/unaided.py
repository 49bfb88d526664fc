#!/usr/bin/env python3
"""Stands in for aprt in `repair.py --aprt`, to show what a model does without it.

The model gets pytest's output and the files that its tracebacks name, and replies once.
"""

import argparse
import json
import re
import subprocess
import sys
import urllib.request
from pathlib import Path
from typing import Any

from case import TEST_LIMIT, run

INSTRUCTIONS = Path(__file__).resolve().parents[1] / "prompts/instructions.jinja"
MOST_OUTPUT, MOST_OF_A_FILE, MOST_FILES = 12_000, 24_000, 4
BLOCK = re.compile(
    r"^(\S+)\n<{7} SEARCH\n(.*?)^={7}\n(.*?)^>{7} REPLACE", re.MULTILINE | re.DOTALL
)


def listing(path: str, line: int) -> str:
    """The whole file, or of a long one the part around the line."""
    text = Path(path).read_text(encoding="utf-8")
    at = len("".join(text.splitlines(keepends=True)[:line]))
    start = max(0, min(at - MOST_OF_A_FILE // 2, len(text) - MOST_OF_A_FILE))
    return f"{path}:\n```\n{text[start : start + MOST_OF_A_FILE]}\n```"


def question(output: str) -> str:
    places = re.findall(r"^([\w./-]+\.py):(\d+)", output, re.MULTILINE)
    lines = {
        path: int(line)
        for path, line in places
        if Path(path).is_file() and Path.cwd() in Path(path).resolve().parents
    }
    files = [listing(*place) for place in list(lines.items())[:MOST_FILES]]
    return "\n\n".join([f"```\n{output[:MOST_OUTPUT]}\n```", *files])


def ask(server: str, model: str, text: str) -> Any:
    # What follows is about asking for more.
    form = INSTRUCTIONS.read_text(encoding="utf-8").partition("If the tests leave")[0]
    system = "You repair bugs.\n\n" + form.partition("\n\n")[2]
    messages = [
        {"role": "system", "content": system},
        {"role": "user", "content": text},
    ]
    body = json.dumps({"model": model, "messages": messages}).encode()
    request = urllib.request.Request(
        f"{server}/chat/completions", body, {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", required=True)
    parser.add_argument("--model", default="default")
    split = sys.argv.index("--")
    args = parser.parse_known_args(sys.argv[1:split])[0]
    output = run(sys.argv[split + 1 :], Path.cwd(), TEST_LIMIT)[1]
    # What the tests wrote is no part of the patch.
    subprocess.run(["git", "checkout", "-q", "."], check=True)
    reply = ask(args.server, args.model, question(output))
    for name, old, new in BLOCK.findall(reply["choices"][0]["message"]["content"]):
        path = Path(name).resolve()
        if path.is_file() and Path.cwd() in path.parents:
            text = path.read_text(encoding="utf-8")
            path.write_text(text.replace(old, new, 1), encoding="utf-8")
    patch = subprocess.check_output(["git", "diff"], encoding="utf-8")
    usage = reply["usage"]
    tokens = {"read": usage["prompt_tokens"], "written": usage["completion_tokens"]}
    # `repair.py` tests the patch.
    status = "fixed" if patch else "not_fixed"
    print(json.dumps({"status": status, "patch": patch, "tokens": tokens}))


if __name__ == "__main__":
    main()
