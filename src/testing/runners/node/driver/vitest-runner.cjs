// Adds the probe to the class that runs tests in Vitest's workers.

const { Probe } = require("./probe.cjs");

/** @import { Test } from "./types.d.ts" */

/** @param {any} task @returns {unknown[]} */
const errorsOf = (task) => task.result?.errors ?? [];

/** @param {new (...args: any[]) => any} Base */
const extend = (Base) =>
  class extends Base {
    #probe = new Probe();
    /** Those that have not been reported yet. @type {Map<any, Test>} */
    #names = new Map();
    /** The tests that are meant to run. Vitest marks them as skipped if a suite's hook fails. */
    #due = new Set();

    /** @param {string} file @param {string} source */
    importFile(file, source) {
      if (source === "collect") this.#probe.loading(this.#probe.file(file));
      return super.importFile(file, source);
    }

    /** @param {any} suite @param {Test} parent */
    #select(suite, parent) {
      for (const task of suite.tasks) {
        const test = this.#probe.child(parent, task.name);
        this.#names.set(task, test);
        if (task.tasks) this.#select(task, test);
        else if (!this.#probe.wants(test)) task.mode = "skip";
        if (task.mode === "run") this.#due.add(task);
      }
      // That spares the suite's hooks.
      const isIdle = suite.tasks.length > 0 && suite.tasks.every((/** @type {any} */ task) => task.mode === "skip");
      if (isIdle) suite.mode = "skip";
    }

    /** @param {any} suite */
    onBeforeRunSuite(suite) {
      if (suite.filepath) {
        const file = this.#probe.file(suite.filepath);
        this.#probe.loaded(file, errorsOf(suite));
        this.#select(suite, suite.projectName ? this.#probe.child(file, suite.projectName) : file);
      }
      return super.onBeforeRunSuite?.(suite);
    }

    /** @param {any} task */
    async onBeforeRunTask(task) {
      await super.onBeforeRunTask?.(task);
      const test = this.#names.get(task);
      if (test && task.mode === "run") this.#probe.start(test);
    }

    /** @param {any} task */
    onAfterRunTask(task) {
      this.#finish(task, []);
      return super.onAfterRunTask?.(task);
    }

    /** @param {any} task @param {unknown[]} inherited The errors of the hooks that kept it from running. */
    #finish(task, inherited) {
      const test = this.#names.get(task);
      this.#names.delete(task);
      if (task.tasks) return task.tasks.forEach((/** @type {any} */ inner) => this.#finish(inner, inherited));
      if (!test) return;
      // A test that passed on a retry still has its errors.
      const errors = [...errorsOf(task), ...(this.#due.has(task) ? inherited : [])];
      const failed = errors.length > 0 || task.result?.state === "fail";
      this.#probe.finish(test, failed ? "failed" : task.result?.state === "pass" ? "passed" : "skipped", errors);
    }

    /** @param {any} suite */
    onAfterRunSuite(suite) {
      const errors = errorsOf(suite);
      const waiting = suite.tasks.some((/** @type {any} */ task) => this.#names.has(task) && this.#due.has(task));
      if (errors.length > 0 && !waiting)
        this.#probe.loaded(this.#probe.file(suite.filepath ?? suite.file.filepath), errors);
      this.#finish(suite, waiting ? errors : []);
      return super.onAfterRunSuite?.(suite);
    }
  };

module.exports = { extend };
