// Turns the harness's tool call into tgrepd's `tool` method, and stores what does not fit.
import { readFileSync } from "node:fs";
import { Daemon, withDefaults } from "./daemon.mjs";

// Written by `python -m tgrepd.tools`.
export const PYTHON = JSON.parse(readFileSync(new URL("tools.json", import.meta.url), "utf8"));

const DEFAULTS = {
  maxBytes: PYTHON.textBytes,
  maxLines: 300,
  maxSpillLines: 10000,
  extraArgs: [],
  deny: [],
  confineToWorkspace: false,
};
// The part of maxBytes that is kept for what only the plugin knows: the spill file, and the daemon's start.
const NOTE_BYTES = 700;

export class Searches {
  #ctx;
  #settings;
  #daemons = new Map();

  constructor(ctx, config) {
    this.#ctx = ctx;
    this.#settings = withDefaults(DEFAULTS, config);
  }

  /** `{outcome, text}`, with `value` and `meta` if the outcome is "ok", else `code`. */
  async answer(stock, exec) {
    const { agent, signal } = exec;
    const root = agent.session.header.cwd ?? process.cwd();
    const cwd = (await this.#ctx.get("workingDirectory")?.ensure(agent, signal)) ?? root;
    if (!this.#daemons.has(root)) this.#daemons.set(root, new Daemon(root, this.#settings));
    const daemon = this.#daemons.get(root);
    let result;
    try {
      result = await daemon.call("tool", this.#params(stock, exec, cwd), signal);
    } catch (error) {
      signal.throwIfAborted();
      return this.#byStockTool(stock, exec, error);
    }
    if (result.outcome !== "ok") return result;
    const notes = [await this.#store(result.spill, exec), describe(daemon.takeNews(), result.source)];
    return { ...result, text: this.#withNotes(result.text, notes) };
  }

  async close() {
    await Promise.all([...this.#daemons.values()].map((daemon) => daemon.close()));
  }

  #flags() {
    const { extraArgs, maxFileSize } = this.#settings;
    return [...(maxFileSize ? [`--max-filesize=${maxFileSize}`] : []), ...extraArgs.map(String)];
  }

  get #noteBytes() {
    return Math.min(NOTE_BYTES, this.#settings.maxBytes >> 1);
  }

  #withNotes(text, notes) {
    const added = notes.filter(Boolean).map((note) => `\n\n(${note})`).join("");
    const { read } = new TextEncoder().encodeInto(added, new Uint8Array(this.#noteBytes));
    return text + added.slice(0, read);
  }

  #params(stock, exec, cwd) {
    const { maxBytes, maxLines, maxSpillLines, deny, confineToWorkspace } = this.#settings;
    return {
      name: stock.name,
      arguments: exec.arguments,
      cwd,
      env: Object.fromEntries(PYTHON.environment.map((name) => [name, process.env[name]])),
      confined: confineToWorkspace,
      deny,
      flags: this.#flags(),
      for_program: Boolean(exec.parent),
      budget: {
        text_bytes: maxBytes - this.#noteBytes,
        max_matches: maxLines,
        spill: maxSpillLines,
        timeout_ms: stock.timeoutMs,
      },
    };
  }

  /** For when tgrepd cannot run at all, unless the stock tool would drop an argument or a guard. */
  async #byStockTool(stock, exec, error) {
    const { deny, confineToWorkspace } = this.#settings;
    const reason = `tgrepd could not answer: ${error.message}`;
    const isStock = ([name, value]) => name in stock.parameters.properties && typeof value === "string";
    const known = stock.execute && Object.entries(exec.arguments ?? {}).every(isStock);
    if (!known || deny.length || confineToWorkspace || this.#flags().length) {
      return { outcome: "failed", code: "SEARCH_FAILED", text: reason };
    }
    const value = await stock.execute(exec.arguments, exec);
    const [{ text }] = stock.output.render(exec.arguments, value);
    return { outcome: "ok", value, text: this.#withNotes(text, [`${reason}. The stock tool answered instead.`]) };
  }

  async #store(spill, exec) {
    if (!spill) return undefined;
    try {
      const { locator, retrievalHint } = await this.#ctx.get("spillStore").saveText({
        owner: { sessionId: exec.agent.session.header.id },
        source: { kind: "tool", toolName: exec.name, callId: exec.callId, label: "result" },
        suggestedName: `${exec.name}-results.txt`,
        content: spill.content,
      });
      return `${spill.label} stored at: ${locator}. ${retrievalHint}`;
    } catch (error) {
      this.#ctx.logger.warn(`tgrepd could not use the spill store: ${error.message}`);
      return "The longer result could not be stored.";
    }
  }
}

function describe(news, source) {
  if (!news) return undefined;
  const how = source === "index" ? "used its index" : "scanned the files";
  return news.pid
    ? `tgrepd started a daemon for this workspace, pid ${news.pid}. This search ${how}.`
    : `tgrepd's daemon did not start: ${news.failure}. This search ${how}.`;
}
