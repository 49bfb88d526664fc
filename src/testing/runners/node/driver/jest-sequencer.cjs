// Keeps Jest to the files of the chosen tests, whatever patterns the user's command has.

const { readPlan, wantsFile } = require("./plan.cjs");

module.exports = class Sequencer {
  /** @param {{ path: string }[]} tests */
  sort(tests) {
    const plan = readPlan();
    return tests.filter((test) => wantsFile(plan, test.path));
  }

  /** @param {{ path: string }[]} tests */
  shard(tests) {
    return tests;
  }

  cacheResults() {}
};
