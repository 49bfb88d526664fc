// Ends a process with all that it started. aprt owns the process group, so that is not ours to kill.

const { spawnSync } = require("node:child_process");
const { readFileSync, readdirSync } = require("node:fs");

/** @param {number} pid @returns {number[]} */
function children(pid) {
  let listed;
  try {
    const tasks = `/proc/${pid}/task`;
    listed = readdirSync(tasks)
      .map((task) => readFileSync(`${tasks}/${task}/children`, "utf8"))
      .join(" ");
  } catch {
    listed = spawnSync("pgrep", ["-P", String(pid)], { encoding: "utf8" }).stdout ?? "";
  }
  return listed.split(/\s+/).filter(Boolean).map(Number);
}

/** @param {number} pid @returns {number[]} */
const family = (pid) => [pid, ...children(pid).flatMap(family)];

/** @param {number} pid */
function killTree(pid) {
  if (process.platform === "win32") return void spawnSync("taskkill", ["/T", "/F", "/PID", String(pid)]);
  // Parents go first, so that none replaces a child; but this process must last to the end.
  const members = family(pid);
  for (const member of pid === process.pid ? [...members.slice(1), pid] : members) {
    try {
      process.kill(member, "SIGKILL");
    } catch {
      // It has ended by itself.
    }
  }
}

module.exports = { killTree };
