// The variables that lead a command's Node processes to `hook.cjs`.

import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

/** @import { Launch } from "./types.d.ts" */

const HOOK = `--require ${JSON.stringify(fileURLToPath(new URL("hook.cjs", import.meta.url)))}`;
/** Set if aprt itself runs under a test runner, or meant for the driver alone. */
const NOT_INHERITED = /^(APRT_(REQUEST|LAUNCH|NODE_TEST)|NODE_TEST_CONTEXT)$/;

/** @param {string} word */
const quote = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

/** Scripts often set NODE_OPTIONS outright, so the `node` on their PATH puts the hook back.
 * @param {string} folder */
function shimmedPath(folder) {
  const shims = path.join(folder, "bin");
  const script = `#!/bin/sh
case "$NODE_OPTIONS" in *hook.cjs*) ;; *) export NODE_OPTIONS="$NODE_OPTIONS "${quote(HOOK)} ;; esac
exec ${quote(process.execPath)} "$@"
`;
  mkdirSync(shims, { recursive: true });
  writeFileSync(path.join(shims, "node"), script, { mode: 0o755 });
  return shims + path.delimiter + process.env.PATH;
}

/** For the user's command. @param {string} folder The plan's. @param {string} work
 * @param {boolean} isLone The command runs one test runner and nothing else. @returns {NodeJS.ProcessEnv} */
export function hookedEnvironment(folder, work, isLone) {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name))),
    ...(process.platform === "win32" ? {} : { PATH: shimmedPath(folder) }),
    APRT_PLAN: path.join(folder, "plan.json"),
    NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ""} ${HOOK}`.trim(),
    NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE ?? path.join(work, "compiled"),
    npm_config_update_notifier: "false",
    npm_config_logs_max: "0",
    // One package's failure must not hide the next one's tests.
    // But with these, `pnpm test` exits with 0 though its script fails.
    ...(isLone ? {} : { npm_config_bail: "false", pnpm_config_bail: "false" }),
    // pnpm would find that the copy's packages are not of its making, and install them anew.
    pnpm_config_verify_deps_before_run: "false",
  };
}

/** Leaves out the coverage wrappers, which only a run of the whole command needs.
 * @param {Launch} launch @returns {NodeJS.ProcessEnv} */
export function replayEnvironment({ env }) {
  const kept = Object.entries(env).filter(([name]) => !/^(NODE_V8_COVERAGE|NYC_|NODE_PRELOAD_)/.test(name));
  const NODE_OPTIONS = env.NODE_OPTIONS?.replace(/--require ("[^"]*|\S*)node-preload\.js"?/, "");
  return { ...Object.fromEntries(kept), NODE_OPTIONS };
}
