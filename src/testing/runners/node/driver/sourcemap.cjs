// Reads source maps. Node's own class finds one position at a time, and cannot list them.

const { readFileSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** @typedef {{ column: number, file: string, line: number }} Segment A generated column, and its source. */

/** The path in a script's URL or a stack frame. @param {string} url */
const toPath = (url) => (url.startsWith("file://") ? fileURLToPath(url) : url.replace(/\?[^/]*$/, ""));

/** The numbers in one base64 VLQ segment. @param {string} text */
function numbers(text) {
  const found = [];
  let value = 0;
  let shift = 0;
  for (const letter of text) {
    const digit = BASE64.indexOf(letter);
    value |= (digit & 31) << shift;
    shift += 5;
    if (digit & 32) continue;
    found.push(value & 1 ? -(value >>> 1) : value >>> 1);
    value = shift = 0;
  }
  return found;
}

/** The segments of each generated line, if the code names a map that can be read.
 * @param {string} file @param {string} code @returns {Segment[][] | undefined} */
function readMap(file, code) {
  const url = [...code.matchAll(/\/\/# sourceMappingURL=(\S+)\s*$/gm)].at(-1)?.[1];
  if (!url) return undefined;
  try {
    const inline = url.startsWith("data:");
    const home = inline ? file : path.resolve(path.dirname(file), toPath(url));
    const text = inline ? Buffer.from(url.slice(url.indexOf(",") + 1), "base64") : readFileSync(home);
    /** @type {{ sources: string[], sourceRoot?: string, mappings: string }} */
    const { sources, sourceRoot, mappings } = JSON.parse(text.toString());
    const files = sources.map((source) => path.resolve(path.dirname(home), toPath(sourceRoot ?? ""), toPath(source)));
    let [source, line] = [0, 1];
    return mappings.split(";").map((row) => {
      let column = 0;
      return row
        .split(",")
        .map(numbers)
        .flatMap((steps) => {
          column += steps[0] ?? 0;
          if (steps.length < 4) return [];
          source += steps[1];
          line += steps[2];
          return [{ column, file: files[source], line }];
        });
    });
  } catch {
    return undefined;
  }
}

module.exports = { readMap, toPath };
