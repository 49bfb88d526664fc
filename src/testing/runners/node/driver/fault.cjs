// Turns whatever a test threw into a message and a stack.

const { inspect, stripVTControlCharacters } = require("node:util");

/** @import { Fault } from "./types.d.ts" */

const FRAME = /^\s+at .*(:\d+:\d+|<anonymous>|native|index \d+)\)?( \{)?$/;
const MOST_CAUSES = 4;

/** @param {unknown} value */
const show = (value) => inspect(value, { depth: 4, breakLength: 100, maxArrayLength: 30, maxStringLength: 600 });

/** Whether a message already gives a value in full. @param {string} message @param {unknown} value */
const states = (message, value) => message.includes(typeof value === "string" ? value : show(value));

/** What to add to a message such as `expected [ Array(3) ] to deeply equal [ Array(4) ]`.
 * @param {any} error @param {string} message */
function values(error, message) {
  const { actual, expected, diff } = error;
  if (typeof diff === "string" && diff.includes("\n")) return `\n${diff.trim()}`;
  const explained = /^(\+ actual - expected|Expected values to be)/m.test(message);
  if (explained || expected === undefined || error.operator === "==") return "";
  // Older versions of Vitest put these words on every error.
  if (actual === "undefined" && expected === "undefined") return "";
  if (states(message, actual) && states(message, expected)) return "";
  return `\nExpected: ${show(expected)}\nActual: ${show(actual)}`;
}

/** @param {any} error @returns {Fault} */
function describe(error, depth = 0) {
  if (typeof error?.message !== "string") return { message: `Thrown: ${show(error)}`, stack: "" };
  const name = error.name && error.name !== "Error" && error.name !== "JestAssertionError" ? `${error.name}: ` : "";
  const lines = stripVTControlCharacters(name + error.message).split("\n");
  const said =
    lines
      .filter((line) => !FRAME.test(line))
      .join("\n")
      .trim() || "Error";
  const cause = error.cause && depth < MOST_CAUSES ? describe(error.cause, depth + 1) : undefined;
  // Vite's plugins give the place of a syntax error in fields.
  const file = error.loc?.file ?? error.id;
  const place = file && error.loc?.line ? `\n    at ${file}:${error.loc.line}:1` : "";
  return {
    message: stripVTControlCharacters(said + values(error, said)) + (cause ? `\nCaused by: ${cause.message}` : ""),
    // The frames of a cause are the inner ones, so they come first.
    stack: (cause ? `${cause.stack}\n` : "") + stripVTControlCharacters(`${error.stack || error.message}`) + place,
  };
}

/** Node keeps the place of an ES module's SyntaxError private, but adds it to the stack of an
 * error that leaves a script. @param {unknown} error */
function withPlace(error) {
  try {
    if (error instanceof SyntaxError) require("node:vm").runInNewContext("throw error", { error });
  } catch {
    // The same error, now with its place.
  }
  return error;
}

module.exports = { FRAME, describe, withPlace };
