// Reports the calls and lines of the project's functions. src/record/mod.rs has the format.
// Nothing here runs a getter, a proxy's trap or a `toString` of the program's.

/** @param {any} load The file's `require`, if it has one. */
// eslint-disable-next-line no-unused-vars -- each file with probes evaluates this one, and calls it
function recorder(load) {
  /** @type {(name: string) => any} Tests may have replaced what `require` gives. */
  const builtIn = globalThis.process?.getBuiltinModule ?? load;
  const [fs, process, threads] = ["node:fs", "node:process", "node:worker_threads"].map((name) => builtIn(name));
  const { types } = builtIn("node:util");
  /** @type {typeof globalThis} This starts within a test, whose mocks may be in place. A new context has none. */
  const { Atomics, Date, Function, Int32Array, JSON, Math, Object, Reflect, SharedArrayBuffer } =
    builtIn("node:vm").runInNewContext("this");
  const [ITEMS, DEPTH, NODES, LETTERS, INNER_LETTERS] = [12, 3, 30, 200, 60];
  /** Milliseconds to wait for the thread that writes. */
  const PATIENCE = 20_000;
  const { stringify } = JSON;
  const MISSING = Symbol();
  /** @type {WeakMap<object, string[]>} Listing keys takes long, so a large object's are kept as they first were. */
  const large = new WeakMap();
  /** @type {(action: Function) => string} */
  const sourceOf = (action) => Function.prototype.toString.call(action);

  /** @typedef {{ window: string, write(text: string): void }} Log */

  /** Gives the window, and a new log's descriptor. It also runs as text in a thread, so it uses nothing from here.
   * @type {(fs: any, folder: string, name: string) => [string, number]} */
  const open = (fs, folder, name) => {
    const window = fs.readFileSync(`${folder}/window-0`, "utf8");
    // Jest starts a recorder for each test file.
    for (let number = 0; ; number++) {
      try {
        return [window, fs.openSync(`${folder}/${name}-${number}.log`, "ax")];
      } catch (error) {
        if (/** @type {any} */ (error).code !== "EEXIST") throw error;
      }
    }
  };

  /** A way to write that no later mock can reach, unless one is there already.
   * @returns {((log: number, text: string) => void) | undefined} */
  const unmockedWriter = () => {
    if (process.versions?.bun || process.versions?.deno) return fs.writeSync;
    try {
      // mock-fs replaces the native functions under `fs`. Its own are bound, and so have no name in their text.
      const binding = process.binding("fs");
      const { writeString } = binding;
      const isNative = (/** @type {Function} */ action) => /^function \w+\(\) { \[native code]/.test(sourceOf(action));
      const isNodes = (/** @type {string} */ name) =>
        sourceOf(fs[name]).startsWith(`function ${name}(path, `) && sourceOf(fs[name]).includes("binding.");
      if (![binding.open, writeString].every(isNative) || !["openSync", "readFileSync"].every(isNodes))
        return undefined;
      return (log, text) => writeString.call(binding, log, text, null, "utf8", undefined, {});
    } catch {
      return undefined;
    }
  };

  /** A thread has an `fs` of its own. Each line is waited for, so that a crash loses none.
   * @type {(folder: string, name: string) => Log} */
  const throughThread = (folder, name) => {
    const code = `const fs = require("node:fs");
      const { folder, name, port, done } = require("node:worker_threads").workerData;
      const answer = () => { Atomics.add(done, 0, 1); Atomics.notify(done, 0); };
      const [window, log] = (${sourceOf(open)})(fs, folder, name);
      port.on("message", (text) => { fs.writeSync(log, text); answer(); }).postMessage(window);
      answer();`;
    const done = new Int32Array(new SharedArrayBuffer(4));
    const { port1: ours, port2: port } = new threads.MessageChannel();
    const options = { eval: true, execArgv: [], env: {}, stdout: true, stderr: true, transferList: [port] };
    const thread = new threads.Worker(code, { ...options, workerData: { folder, name, port, done } });
    thread.on("error", () => {}).unref();
    let [asked, isAlive] = [0, true];
    const wait = () => {
      asked += 1;
      for (let seen; isAlive && (seen = Atomics.load(done, 0)) < asked;) {
        isAlive = Atomics.wait(done, 0, seen, PATIENCE) !== "timed-out";
      }
    };
    wait();
    return {
      window: threads.receiveMessageOnPort(ours)?.message ?? "0 0 0",
      write(text) {
        ours.postMessage(text);
        wait();
      },
    };
  };

  /** @returns {Log} */
  const connect = () => {
    const folder = process.env?.APRT_TRACE ?? threads.getEnvironmentData("APRT_TRACE");
    // A child process that is given an environment of its own records nothing.
    if (!folder) return { window: "0 0 0", write() {} };
    const [name, writer] = [`${process.pid}-${threads.threadId}`, unmockedWriter()];
    if (!writer) return throughThread(folder, name);
    const [window, log] = open(fs, folder, name);
    return { window, write: (text) => writer(log, text) };
  };

  const log = connect();
  const [head, start, end] = log.window.split(" ").map(Number);
  let [count, nextGap, calls, nodes, visits] = [0, 0, 0, 0, 0];
  const isInWindow = () => count <= head || (count >= start && count < end);

  /** @type {(value: any, name: string) => any} */
  const stored = (value, name) => {
    for (let owner = Object(value); owner && !types.isProxy(owner); owner = Object.getPrototypeOf(owner)) {
      const found = Object.getOwnPropertyDescriptor(owner, name);
      if (found) return "value" in found ? found.value : MISSING;
      if (!Object.getPrototypeOf(owner)) return undefined;
    }
    return MISSING;
  };

  /** @type {(open: string, close: string, length: number, items: Iterable<any>, name: (item: any) => [string, any], depth: number) => any} */
  const composite = (open, close, length, items, name, depth) => {
    const shown = [];
    for (const item of depth < DEPTH ? items : []) {
      if (shown.length >= ITEMS || nodes <= 0) break;
      const [label, value] = name(item);
      shown.push([label, view(value, depth + 1)]);
    }
    return [open, close, length, shown];
  };

  /** @type {(value: any, depth: number) => any} */
  const view = (value, depth) => {
    nodes -= 1;
    if (value === MISSING) return "[Getter…]";
    if (typeof value === "string") {
      const room = depth > 0 ? INNER_LETTERS : LETTERS;
      return value.length > room ? [`${stringify(value.slice(0, room))}…`, value.length] : stringify(value);
    }
    if (typeof value === "bigint") return value < 10n ** 99n && value > -(10n ** 99n) ? `${value}n` : "…n";
    if (value !== Object(value)) return Object.is(value, -0) ? "-0" : String(value);
    if (types.isProxy(value)) return "[Proxy…]";
    if (typeof value === "function") return "[Function]";
    if (types.isDate(value)) return `Date(${Date.prototype.toJSON.call(new Date(Date.prototype.getTime.call(value)))})`;
    if (types.isPromise(value)) return "Promise {…}";
    if (types.isRegExp(value)) return `/${Reflect.get(RegExp.prototype, "source", value).slice(0, LETTERS)}/`;
    return container(value, depth);
  };

  /** @type {(value: any, depth: number) => any} */
  const container = (value, depth) => {
    const named = stored(stored(value, "constructor"), "name");
    const name = typeof named === "string" && named !== "Object" ? named : "";
    if (Array.isArray(value) || types.isTypedArray(value)) {
      const sizes = Object.getPrototypeOf(Uint8Array.prototype);
      const length = Array.isArray(value) ? value.length : Reflect.get(sizes, "length", value);
      const indices = Array.from({ length: Math.min(length, ITEMS) }, (_, index) => `${index}`);
      return composite("[", "]", length, indices, (index) => ["", stored(value, index)], depth);
    }
    if (types.isSet(value)) {
      const items = Set.prototype.values.call(value);
      return composite("Set {", "}", Reflect.get(Set.prototype, "size", value), items, (item) => ["", item], depth);
    }
    if (types.isMap(value)) {
      const [size, pairs] = [Reflect.get(Map.prototype, "size", value), Map.prototype.entries.call(value)];
      const label = (/** @type {any} */ key) => (key === Object(key) ? "{…}" : [view(key, DEPTH)].flat()[0]);
      return composite("Map {", "}", size, pairs, ([key, item]) => [`${label(key)} => `, item], depth);
    }
    if (types.isNativeError(value)) {
      return composite(`${name}(`, ")", 1, [stored(value, "message")], (message) => ["", message], depth - 1);
    }
    const keys = large.get(value) ?? Object.keys(value);
    if (keys.length > 300) large.set(value, keys);
    const field = (/** @type {string} */ key) => `${key.slice(0, INNER_LETTERS)}: `;
    return composite(
      name ? `${name} {` : "{",
      "}",
      keys.length,
      keys,
      (key) => [field(key), stored(value, key)],
      depth,
    );
  };

  /** @param {any[]} path A variable, and the names of its fields. */
  const described = ([value, ...fields]) => {
    try {
      for (const field of fields) value = value == null || value === MISSING ? MISSING : stored(value, field);
      nodes = NODES;
      return value === MISSING || typeof value === "function" ? "null" : stringify(view(value, 0));
    } catch {
      return "null";
    }
  };

  /** @param {any[]} fields */
  const send = (...fields) => {
    try {
      log.write(`${fields.join("\t")}\n`);
    } catch {
      // The stack may be full; the program must not notice the recorder.
    }
  };

  class Call {
    /** @param {number} routine */
    constructor(routine) {
      this.routine = routine;
      this.number = ++calls;
    }

    on() {
      count += 1;
      if (isInWindow()) return true;
      if (count >= nextGap) {
        nextGap = count + Math.max(512, Math.floor(count / 4096));
        send("g", count, 0, 0);
      }
      return false;
    }

    /** @param {number} visit How often the statement is recorded before the time that is asked about. */
    isAsked(visit) {
      return isInWindow() && visits++ === visit;
    }

    /** @type {(mark: string, place: number, ...paths: any[][]) => void} */
    put(mark, place, ...paths) {
      send(mark, "", this.number, place, ...paths.map(described));
    }

    /** @type {<T>(value: T) => T} */
    result(value) {
      if (this.on()) this.put("r", this.routine, [value]);
      return value;
    }

    /** @param {unknown} error */
    raised(error) {
      if (this.on()) this.put("x", this.routine, [error]);
    }

    end() {
      if (this.on()) this.put("e", this.routine);
    }
  }

  return { enter: (/** @type {number} */ routine) => new Call(routine) };
}
