// aprt's driver for Vitest, Jest, node:test and Mocha.
//
//     driver.mjs name COMMAND...    prints the runner that the command leads to, or exits with 1 if it does not know it
//     driver.mjs run COMMAND...     handles the request in the file that APRT_REQUEST names
//     driver.mjs serve COMMAND...   handles each request file named on stdin, and prints its exit code

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { steps } from "./command.mjs";
import { Session } from "./session.mjs";

/** @param {string} file @returns {import("./types.d.ts").Request} */
const readRequest = (file) => JSON.parse(readFileSync(file, "utf8"));

/** @param {string[]} args @returns {Promise<number>} */
async function main([mode, ...command]) {
  if (!["name", "run", "serve"].includes(mode) || command.length === 0) {
    console.error("usage: driver.mjs name|run|serve COMMAND...");
    return 2;
  }
  if (mode === "name") {
    const found = steps(command, process.cwd());
    const runner = !found.includes("unknown") && found.find((step) => step !== "other");
    if (runner) console.log(runner);
    return runner ? 0 : 1;
  }
  const session = new Session(command, mode === "run");
  try {
    if (mode === "run") return await session.handle(readRequest(process.env.APRT_REQUEST ?? ""));
    for await (const file of createInterface(process.stdin)) console.log(await session.handle(readRequest(file)));
    return 0;
  } finally {
    session.close();
  }
}

// Node's own code for an uncaught error is 1, which would say that the runner came to its end.
process.on("uncaughtException", (error) => {
  console.error(error);
  process.exit(2);
});
process.exitCode = await main(process.argv.slice(2));
