// Reads a test command, and the package scripts that it leads to, without running anything.

import { existsSync, readFileSync, readdirSync } from "node:fs";
import path from "node:path";
import { objection } from "./plan.cjs";

/** @import { RunnerName } from "./types.d.ts" */
/** @typedef {RunnerName | "other" | "unknown"} Step The last is a runner of a version that the driver does not fit. */

/** Programs that run the rest of their arguments, and build nothing. */
const WRAPPERS =
  /^(env|cross-env|dotenv|dotenvx|env-cmd|c8|nyc|npx|pnpx|corepack|node|tsx|ts-node|nice|time|timeout|xvfb-run)$/;
const MANAGERS = /^(npm|pnpm|yarn)$/;
const RUNNERS = /^(vitest|jest|_?mocha)$/;
const FOLDER_FLAGS = /^(--prefix|-C|--dir|--cwd)$/;
const WORKSPACE_FLAGS = /^(--workspaces?|-ws?|-r|--recursive|recursive|--filter|-F|workspaces?|foreach)(=|$)/;
const MOST_NESTING = 8;
const WORKSPACE_DEPTH = 4;

/** @param {string} word */
const programName = (word) => path.basename(word.replaceAll("\\", "/")).replace(/(\.(exe|cmd|[cm]?js)|@[^/]+)$/, "");

/** The simple commands of a shell script. @param {string} script */
function split(script) {
  /** @type {string[][]} */
  const commands = [[]];
  for (const [word] of script.matchAll(/\d?>&\d|[;&|()\n]+|(?:"[^"]*"|'[^']*'|[^\s;&|()])+/g)) {
    if (/^[;&|()\n]/.test(word)) commands.push([]);
    else commands.at(-1)?.push(word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
  }
  return commands.filter((words) => words.length > 0);
}

/** @param {string} folder @returns {{ scripts?: Record<string, string>, workspaces?: unknown } | undefined} */
function manifest(folder) {
  try {
    return JSON.parse(readFileSync(path.join(folder, "package.json"), "utf8").replace(/^\uFEFF/, ""));
  } catch {
    return undefined;
  }
}

/** @param {string} folder @param {(folder: string) => unknown} test @returns {string | undefined} */
const findUp = (folder, test) =>
  test(folder) ? folder : path.dirname(folder) === folder ? undefined : findUp(path.dirname(folder), test);

/** The hook judges a runner that is installed elsewhere, once it has started.
 * @param {RunnerName} runner @param {string} cwd @returns {Step} */
function installed(runner, cwd) {
  const home = (/** @type {string} */ folder) => path.join(folder, "node_modules", runner);
  const owner = findUp(cwd, (folder) => manifest(home(folder)));
  return owner && objection(runner, home(owner)) ? "unknown" : runner;
}

/** The packages below a folder: a superset of any workspace's members.
 * @param {string} folder @returns {string[]} */
export function packages(folder, depth = WORKSPACE_DEPTH) {
  let entries;
  try {
    entries = depth > 0 ? readdirSync(folder, { withFileTypes: true }) : [];
  } catch {
    return [];
  }
  return entries
    .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
    .map((entry) => path.join(folder, entry.name))
    .flatMap((inner) => (manifest(inner) ? [inner] : []).concat(packages(inner, depth - 1)));
}

/** @param {string} name @param {string[]} args @param {string} folder @param {number} depth @returns {Step[]} */
function script(name, args, folder, depth) {
  const scripts = manifest(folder)?.scripts ?? {};
  const lines = [scripts[`pre${name}`], scripts[name] && [scripts[name], ...args].join(" "), scripts[`post${name}`]];
  return lines.flatMap((line) => shell(line ?? "", folder, depth));
}

/** @param {string} line @param {string} folder @param {number} depth @returns {Step[]} */
function shell(line, folder, depth) {
  return split(line).flatMap((words) => {
    if (words[0] === "cd") folder = path.resolve(folder, words[1] ?? "");
    return ["cd", "export", "echo"].includes(words[0]) ? [] : steps(words, folder, depth + 1);
  });
}

/** @param {string[]} args Those of npm, pnpm or yarn. @param {string} cwd @param {number} depth @returns {Step[]} */
function manager(args, cwd, depth) {
  const words = args.flatMap((arg) => (FOLDER_FLAGS.test(arg.split("=")[0]) ? arg.split("=") : [arg]));
  const moved = words.findIndex((word) => FOLDER_FLAGS.test(word));
  const start = moved < 0 ? cwd : path.resolve(cwd, words.splice(moved, 2)[1] ?? "");
  const home = findUp(start, manifest) ?? start;
  const isRoot = (/** @type {string} */ folder) =>
    manifest(folder)?.workspaces || existsSync(path.join(folder, "pnpm-workspace.yaml"));
  const own = words.slice(0, words.includes("--") ? words.indexOf("--") : undefined);
  const root = own.some((word) => WORKSPACE_FLAGS.test(word)) && findUp(home, isRoot);
  const members = root ? packages(root) : [];
  const inEach = (/** @type {string[]} */ command) =>
    (members.length > 0 ? members : [home]).flatMap(() => steps(command, home, depth + 1));

  for (const [at, word] of words.entries()) {
    if (["exec", "x", "dlx"].includes(word)) return inEach(["npx", ...words.slice(at + 1)]);
    if (/^(--filter|-F|--workspace|workspace)$/.test(words[at - 1])) continue;
    const name = word === "t" ? "test" : word;
    const has = (/** @type {string} */ folder) => typeof manifest(folder)?.scripts?.[name] === "string";
    const folders = members.some(has) ? members.filter(has) : [home].filter(has);
    if (folders.length > 0) return folders.flatMap((folder) => script(name, words.slice(at + 1), folder, depth));
    if (RUNNERS.test(word)) return inEach(words.slice(at));
  }
  return ["other"];
}

/** What a command runs: test runners, and anything else, such as a build.
 * @param {string[]} command @param {string} cwd @returns {Step[]} */
export function steps(command, cwd, depth = 0) {
  const [first, ...args] = command.slice(command.findIndex((word) => !/^\w+=/.test(word)));
  if (!first || depth > MOST_NESTING) return ["other"];
  const program = programName(first);
  if (RUNNERS.test(program)) return [installed(/** @type {RunnerName} */ (program.replace("_", "")), cwd)];
  if (MANAGERS.test(program)) return manager(args, cwd, depth);
  if (/^(node|tsx)$/.test(program) && args.includes("--test"))
    return [objection("node:test", "") ? "unknown" : "node:test"];
  if (/^(ba)?sh$/.test(program) && args[0] === "-c") return shell(args[1] ?? "", cwd, depth);
  if (/^(run-[sp]|npm-run-all)$/.test(program)) {
    const names = Object.keys(manifest(cwd)?.scripts ?? {});
    const matches = (/** @type {string} */ arg) =>
      names.filter((name) => (arg.endsWith("*") ? name.startsWith(arg.replace(/\*+$/, "")) : name === arg));
    return args.flatMap(matches).flatMap((name) => script(name, [], cwd, depth));
  }
  if (program === "node" && args[0] === "--run") return manager(args.slice(1), cwd, depth);
  const isProgram = (/** @type {string} */ word) =>
    !word.startsWith("-") && [RUNNERS, MANAGERS, WRAPPERS].some((kind) => kind.test(programName(word)));
  // After `node`, a file named like a runner is one only if it is installed as one.
  const isOwnScript = (/** @type {string} */ word) =>
    /^(node|tsx|ts-node)$/.test(program) && !word.includes("node_modules");
  const inner = WRAPPERS.test(program) ? args.findIndex((word) => isProgram(word) && !isOwnScript(word)) : -1;
  return inner < 0 ? ["other"] : steps(args.slice(inner), cwd, depth + 1);
}
