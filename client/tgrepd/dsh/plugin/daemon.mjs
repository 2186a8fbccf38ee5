// One workspace's tgrepd: its socket when a daemon serves it, a Python process when none can.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createConnection } from "node:net";

const DEFAULTS = {
  command: ["tgrepd"],
  preferServer: true,
  autoStartDaemon: true,
  daemonReadyTimeoutMs: 5000,
  stopDaemonOnExit: true,
  daemonIdleTimeoutMs: 1800000,
  daemonArgs: [],
};
const STOPPING = -32004;
// A path outside the root, a daemon at its limit, and a fault of the daemon's own.
const SCAN_INSTEAD = [-32001, -32005, -32603];
// After this much silence we ask whether the daemon is alive, and after as much again we give up.
const QUIET_MS = 3000;
const RETRY_START_AFTER_MS = 60000;
const CLOSE_TIMEOUT_MS = 1500;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD/i;

class Disconnected extends Error {}
class Frozen extends Error {}

/** In YAML a key without a value is null, which means unset. */
export function withDefaults(defaults, settings) {
  return { ...defaults, ...Object.fromEntries(Object.entries(settings).filter(([, value]) => value != null)) };
}

/** Settles as `promise` does, or rejects as soon as `signal` aborts. */
function until(signal, promise) {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** JSON-RPC over a Unix socket, one message a line. It keeps Node alive only while a call is open. */
class Connection {
  #socket;
  #pending = new Map();
  #lastId = 0;
  #partial = "";
  #asked = false;

  static async open(record) {
    const connection = new Connection(record);
    await once(connection.#socket, "connect");
    connection.#socket.unref();
    return connection;
  }

  constructor({ socket, pid }) {
    this.pid = pid;
    this.#socket = createConnection(socket).setEncoding("utf8");
    this.#socket.on("data", (chunk) => this.#receive(chunk));
    this.#socket.setTimeout(QUIET_MS).on("timeout", () => this.#checkLife());
    // "close" follows every error, and fails the open calls.
    this.#socket.on("error", () => {});
    this.#socket.on("close", () => {
      for (const { reject } of this.#pending.values()) reject(new Disconnected());
    });
  }

  get open() {
    return !this.#socket.destroyed;
  }

  async request(method, params, signal) {
    if (!this.open) throw new Disconnected();
    const id = ++this.#lastId;
    const reply = new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }));
    this.#socket.ref();
    this.#send({ id, method, params });
    try {
      return await until(signal, reply);
    } catch (error) {
      if (signal?.aborted) this.#send({ method: "cancel", params: { id } });
      throw error;
    } finally {
      this.#pending.delete(id);
      if (this.#pending.size === 0) this.#socket.unref();
    }
  }

  close() {
    this.#socket.destroy();
  }

  #checkLife() {
    if (this.#pending.size === 0) return;
    if (this.#asked) {
      for (const { reject } of this.#pending.values()) reject(new Frozen());
      this.close();
    } else {
      this.#asked = true;
      this.#send({ id: 0, method: "cancel", params: { id: 0 } });
    }
  }

  #send(message) {
    this.#socket.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  #receive(chunk) {
    this.#asked = false;
    const lines = chunk.split("\n");
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop();
    try {
      for (const line of lines) this.#settle(JSON.parse(line));
    } catch (error) {
      this.#socket.destroy(error);
    }
  }

  #settle({ id, result, error }) {
    // An error without an id is about a request that the daemon could not read.
    const callers = id === null ? [...this.#pending.values()] : [this.#pending.get(id)];
    for (const caller of callers) {
      if (error) caller?.reject(Object.assign(new Error(error.message), { code: error.code }));
      else caller?.resolve(result);
    }
  }
}

export class Daemon {
  #root;
  #settings;
  #connection;
  #connecting;
  #startedPid;
  #nextStart = 0;
  #news;
  #closed = false;

  constructor(root, settings = {}) {
    this.#root = root;
    this.#settings = withDefaults(DEFAULTS, settings);
  }

  /** The result of one method. Throws the daemon's error, or the reason of an aborted `signal`. */
  async call(method, params, signal) {
    // The second round is for a daemon that idled out or died under the first.
    for (let round = 0; round < 2 && this.#settings.preferServer; round++) {
      const connection = this.#connection?.open ? this.#connection : await this.#reach(signal);
      if (!connection) break;
      try {
        // The daemon is that of the whole checkout, in which our root may be a subdirectory.
        return await connection.request(method, method === "tool" ? { root: this.#root, ...params } : params, signal);
      } catch (error) {
        if (error instanceof Frozen) this.#nextStart = Date.now() + RETRY_START_AFTER_MS;
        if (error instanceof Frozen || SCAN_INSTEAD.includes(error.code)) break;
        if (error.code === STOPPING) connection.close();
        else if (!(error instanceof Disconnected)) throw error;
      }
    }
    return this.#python(["call", method, this.#root, "--in-process"], JSON.stringify(params), signal);
  }

  /** `{pid}` or `{failure}` about the first start, to the first caller that asks after it. */
  takeNews() {
    const news = this.#news;
    if (news) this.#news = null;
    return news;
  }

  /** The harness gives a plugin little time to unload, so a start in progress may be undone after this returns. */
  async close() {
    this.#closed = true;
    // A failure means that the daemon has gone already, or that its idle timeout will end it.
    await until(AbortSignal.timeout(CLOSE_TIMEOUT_MS), this.#release()).catch(() => {});
  }

  async #release() {
    await this.#connecting;
    const connection = this.#connection;
    try {
      if (this.#settings.stopDaemonOnExit && connection?.open && connection.pid === this.#startedPid) {
        await connection.request("shutdown", {}, AbortSignal.timeout(CLOSE_TIMEOUT_MS));
      }
    } finally {
      connection?.close();
    }
  }

  #report(news) {
    if (this.#news === undefined) this.#news = news;
  }

  async #reach(signal) {
    if (this.#closed) return undefined;
    this.#connecting ??= this.#connect().finally(() => (this.#connecting = undefined));
    const limit = this.#settings.daemonReadyTimeoutMs;
    try {
      return await until(signal, until(AbortSignal.timeout(limit), this.#connecting));
    } catch (error) {
      signal?.throwIfAborted();
      const late = error.name === "TimeoutError";
      this.#report({ failure: late ? `it was not ready within ${limit} ms` : error.message });
      return undefined;
    }
  }

  /** Python finds the daemon, or starts it, and prints where it listens. */
  async #connect() {
    const { autoStartDaemon, daemonIdleTimeoutMs, daemonArgs } = this.#settings;
    if (Date.now() < this.#nextStart) return undefined;
    let record;
    if (autoStartDaemon) {
      this.#nextStart = Date.now() + RETRY_START_AFTER_MS;
      const options = ["--idle-timeout", String(daemonIdleTimeoutMs / 1000), ...daemonArgs.map(String)];
      record = await this.#python(["start", "--around", this.#root, ...options], "");
    } else {
      record = await this.#python(["status", "--json", this.#root], "").catch(() => undefined);
      if (!record) return undefined;
    }
    this.#connection = await Connection.open(record);
    this.#nextStart = 0;
    if (record.started) {
      this.#startedPid = record.pid;
      this.#report({ pid: record.pid });
    }
    return this.#connection;
  }

  #python(args, input, signal) {
    const [program, ...first] = this.#settings.command;
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !SECRET_NAME.test(name)));
    return new Promise((resolve, reject) => {
      const options = { env, signal, maxBuffer: Infinity };
      const child = execFile(program, [...first, ...args], options, (error, stdout, stderr) => {
        if (signal?.aborted) reject(signal.reason);
        else if (error) reject(new Error(stderr.trim().split("\n").at(-1) || error.message));
        else resolve(stdout);
      });
      // A process that exits without reading reports its own reason.
      child.stdin.on("error", () => {}).end(input);
    }).then(JSON.parse);
  }
}
