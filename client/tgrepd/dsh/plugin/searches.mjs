// Turns the harness's tool call into tgrepd's `tool` method, and stores what does not fit.
import { Daemon, withDefaults } from "./daemon.mjs";

const DEFAULTS = { maxLines: 300, maxSpillLines: 10000, extraArgs: [], deny: [], confineToWorkspace: false };
const IGNORE_ENVIRONMENT = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"];
// A program gets every result whole, as from the stock tools, or an error.
const PROGRAM_RESULTS = 100000;
const PROGRAM_BYTES = 20000000;
const PROGRAM_BUDGET = {
  matches: PROGRAM_RESULTS,
  max_matches: PROGRAM_RESULTS,
  paths: PROGRAM_RESULTS,
  line_bytes: PROGRAM_BYTES,
  text_bytes: PROGRAM_BYTES,
};
const OVERFLOW = {
  outcome: "failed",
  code: "SEARCH_RAW_OUTPUT_OVERFLOW",
  text: `the result is over ${PROGRAM_RESULTS} entries or ${PROGRAM_BYTES} bytes; narrow the search`,
};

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
    const isCut = result.caveats?.total !== undefined;
    if (exec.parent && isCut && !exec.arguments.max_results && !exec.arguments.cursor) return OVERFLOW;
    const notes = [await this.#store(result.spill, exec), describe(daemon.takeNews(), result.source)];
    return {
      ...result,
      value: exec.parent ? { ...result.value, ...result.caveats } : result.value,
      text: withNotes(result.text, notes),
    };
  }

  async close() {
    await Promise.all([...this.#daemons.values()].map((daemon) => daemon.close()));
  }

  #flags() {
    const { extraArgs, maxFileSize } = this.#settings;
    return [...(maxFileSize ? [`--max-filesize=${maxFileSize}`] : []), ...extraArgs.map(String)];
  }

  #params(stock, exec, cwd) {
    const { maxLines, maxSpillLines, deny, confineToWorkspace } = this.#settings;
    const budget = exec.parent ? PROGRAM_BUDGET : { max_matches: maxLines, spill: maxSpillLines };
    return {
      name: stock.name,
      arguments: exec.arguments,
      cwd,
      env: Object.fromEntries(IGNORE_ENVIRONMENT.map((name) => [name, process.env[name]])),
      confined: confineToWorkspace,
      deny,
      flags: this.#flags(),
      budget: { ...budget, timeout_ms: stock.timeoutMs },
    };
  }

  /** For when tgrepd cannot run at all, unless the stock tool would drop an argument or a guard. */
  async #byStockTool(stock, exec, error) {
    const { deny, confineToWorkspace } = this.#settings;
    const reason = `tgrepd could not answer: ${error.message}`;
    const known = Object.keys(exec.arguments ?? {}).every((name) => name in stock.parameters.properties);
    if (!known || deny.length || confineToWorkspace || this.#flags().length) {
      return { outcome: "failed", code: "SEARCH_FAILED", text: reason };
    }
    const value = await stock.execute(exec.arguments, exec);
    const [{ text }] = stock.output.render(exec.arguments, value);
    return { outcome: "ok", value, text: withNotes(text, [`${reason}. The stock tool answered instead.`]) };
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

function withNotes(text, notes) {
  return [text, ...notes.filter(Boolean).map((note) => `(${note})`)].join("\n\n");
}

function describe(news, source) {
  if (!news) return undefined;
  const how = source === "index" ? "used its index" : "scanned the files";
  return news.pid
    ? `tgrepd started a daemon for this workspace, pid ${news.pid}. This search ${how}.`
    : `tgrepd's daemon did not start: ${news.failure}. This search ${how}.`;
}
