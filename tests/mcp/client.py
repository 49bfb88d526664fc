"""Drives `aprt mcp` with MCP's own client, in the project of the current folder.

tests/product/neighbours.rs runs it as `client.py APRT SCENARIO`.
"""

import json
import os
import sys
from pathlib import Path

import anyio

from mcp import Client, StdioServerParameters

CODE, TESTS = Path("calc.py"), Path("test_calc.py")
FIX = "--- a/calc.py\n+++ b/calc.py\n@@ -1,2 +1,2 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n"
LOOP = "def add(a, b):\n    for turn in range(200):\n        a = a + b\n    return a\n"


async def ask(client, tool, fails=False, progress=None, **arguments):
    async def note(done, total, message):
        progress.append(message)

    told = None if progress is None else note
    result = await client.call_tool(tool, arguments, progress_callback=told)
    assert bool(result.is_error) == fails, result
    assert len(result.content[0].text) < 4000
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def debugs(client):
    tools = (await client.list_tools()).tools
    assert {"explain", "locate", "fix", "check"} < {tool.name for tool in tools}
    assert not any(tool.input_schema.get("required") for tool in tools)

    first, again = [], []
    told = await ask(client, "explain", progress=first)
    assert told["went_wrong_in"]["text"] == "add(a=2, b=3) → -1", told
    assert told["story"][-1]["values"] == "→ -1  a=2  b=3"
    assert await ask(client, "explain", progress=again) == told
    assert "running the tests" in first and not again
    assert (await ask(client, "locate"))["suspects"][0]["function"] == "add"
    assert (await ask(client, "call", function="add"))["returned"] == "-1"
    assert (await ask(client, "origin"))["made_at"]["line"] == 2
    assert (await ask(client, "origin", name="b"))["made_at"]["file"] == str(TESTS)
    assert (await ask(client, "search", text="-1"))["steps"][0]["function"] == "add"
    evaluated = await ask(client, "evaluate", expression="[a + b]", function="add")
    assert (evaluated["value"], evaluated["note"]) == ("[5]", None), evaluated
    assert "NameError" in (await ask(client, "evaluate", expression="z"))["raised"]

    assert "a, b" in (await ask(client, "origin", True, name="z", line=2))["hint"]
    assert "tests" in (await ask(client, "explain", True, tests="x"))["error"]
    assert "aprt models pull" in (await ask(client, "fix", True))["hint"]
    outside = FIX.replace("calc.py", "../calc.py")
    assert "outside" in (await ask(client, "check", True, patch=outside))["error"]
    checked = await ask(client, "check", patch=FIX)
    assert (checked["status"], checked["mends"]) == ("passes", [f"{TESTS}::test_add"])

    buggy = CODE.read_text()
    CODE.write_text(LOOP + buggy[buggy.index("\n\n") :])
    assert "changed" in (await ask(client, "call", True, page=2))["error"]
    pages = [await ask(client, "call")]
    pages += [
        await ask(client, "call", page=n + 1) for n in range(1, pages[0]["pages"])
    ]
    steps = [step for page in pages for step in page.get("steps", [])]
    assert len(pages) > 1 and sum(step["line"] == 3 for step in steps) == 200
    CODE.write_text(buggy.replace("a - b", "a + b"))
    assert (await ask(client, "explain"))["status"] == "green"
    assert (await ask(client, "check"))["status"] == "passes"
    CODE.write_text(buggy)


async def follows_an_edit(client):
    wait = "\n\ndef test_wait():\n    __import__('time').sleep(0.6)\n"
    TESTS.write_text(TESTS.read_text() + wait)
    await ask(client, "explain", fresh=True)
    CODE.write_text(CODE.read_text().replace("a - b", "a * b"))
    told = await ask(client, "explain")
    assert told["went_wrong_in"]["text"] == "add(a=2, b=3) → 6", told
    assert "only this test" in told["suite"]
    CODE.write_text(CODE.read_text().replace("a * b", "a + b").replace("2 *", "3 *"))
    assert "test_double" in json.dumps(await ask(client, "explain"))


async def fixes(client):
    tests = TESTS.read_text()
    TESTS.write_text(tests.replace("== 5", "is object()"))
    with anyio.CancelScope() as search:

        async def cancel(done, total, message):
            if "tested" in message:
                search.cancel()

        await client.call_tool("fix", {"time_limit": 3600}, progress_callback=cancel)
    assert search.cancelled_caught

    TESTS.write_text(tests)
    fixed = await ask(client, "fix", time_limit=300)
    assert fixed["status"] == "fixed" and "+    return a + b" in fixed["patch"], fixed
    assert fixed["confidence"] and fixed["evidence"]


async def main(aprt, scenario):
    server = StdioServerParameters(command=aprt, args=["mcp"], env=dict(os.environ))
    async with Client(server, read_timeout_seconds=400) as client:
        await globals()[scenario](client)


anyio.run(main, *sys.argv[1:])
