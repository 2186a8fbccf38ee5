// Shows each agent a few tools, and lets it load the rest. The ranking is in Python.
// This only filters what the model is shown: the registry, and so every permission, stays as it is.
import { Daemon } from "./daemon.mjs";
import { embeddingsOf } from "./tool-search-settings.mjs";

export { Config } from "./tool-search-settings.mjs";
export const name = "tgrepd-tool-search";
export const inject = ["tools", "loader"];

const MAX_LOADED = 16;
const INVALID_INPUT = -32602;
// run_code is how a model calls any tool in PTC mode.
const NEVER_HIDDEN = ["tool_search", "tool_unload", "run_code"];
const SDK_SECTION = "tools:sdk";
const SDK_RENDERERS = { typescript: "renderToolsSdk", python: "renderToolsSdkPy" };

const TEXT = { type: "string" };
const list = (items) => ({ type: "array", items });
const object = (properties) => ({ type: "object", properties, additionalProperties: false });
const jsonOutput = (properties) => ({
  schema: object(properties),
  render: (_args, value) => [{ type: "text", text: JSON.stringify(value) }],
});

const SEARCH = {
  name: "tool_search",
  description:
    "Find and load tools. You have more tools than you are shown, so search before deciding that you " +
    "cannot do something. The matches appear with their schemas on your next step. " +
    `You hold up to ${MAX_LOADED} loaded tools; the least recently used are dropped.`,
  parameters: object({
    query: { ...TEXT, description: "What you want to do, or a tool's name. Empty lists every tool's name." },
    limit: { type: "integer", enum: [1, 2, 3, 4, 5], description: "Default 3." },
    mode: {
      ...TEXT,
      enum: ["hybrid", "bm25", "pattern"],
      description: "hybrid (default): words and meaning. bm25: words only. pattern: a regular expression.",
    },
  }),
  output: jsonOutput({
    ranking: TEXT,
    matches: list(object({ name: TEXT, summary: TEXT })),
    total: { type: "integer" },
    inventory: list(object({ prefix: TEXT, names: list(TEXT) })),
    degraded: { type: "boolean" },
    reason: TEXT,
    loaded: list(TEXT),
    dropped: list(TEXT),
  }),
};

const UNLOAD = {
  name: "tool_unload",
  description: "Put away tools that tool_search loaded. A search brings them back.",
  parameters: object({ names: { ...list(TEXT), description: "Omit to unload all." } }),
  output: jsonOutput({
    unloaded: list(TEXT),
    alwaysAvailable: list(TEXT),
    notLoaded: list(TEXT),
    loaded: list(TEXT),
  }),
};

export async function apply(ctx, config) {
  const harnessTools = await ctx.loader.import("@deepseek-ai/dsh-tools");
  const daemons = new Map();
  // Per agent: `loaded` has the least recently used name first; `failed` is whether its last search did.
  const states = new WeakMap();

  function stateOf(agent) {
    if (!states.has(agent)) states.set(agent, { loaded: new Set(), failed: false });
    return states.get(agent);
  }

  function daemonOf(agent) {
    const root = agent.session.header.cwd ?? process.cwd();
    // Either row may be the one to start the daemon, so both go by the code search row's settings.
    const codeSearch = [...ctx.loader.entries()].find((entry) => entry.options.id === "tgrepd");
    if (!daemons.has(root)) daemons.set(root, new Daemon(root, { ...config, ...codeSearch?.fiber?.config }));
    return daemons.get(root);
  }

  const isPinned = (tool) => NEVER_HIDDEN.includes(tool) || config.alwaysAvailable.get().includes(tool);
  const mayUse = (agent, tool) => ctx.tools.get(tool, agent) !== undefined;

  async function rank({ query, limit, mode }, { agent, signal }) {
    const tools = ctx.tools.schemas(agent).filter((tool) => !NEVER_HIDDEN.includes(tool.name));
    const params = { query, limit, mode, tools, embeddings: await embeddingsOf(ctx, config) };
    // One description cut in the middle of an emoji would make the whole request unreadable.
    const json = JSON.stringify(params, (_key, value) => value?.toWellFormed?.() ?? value);
    try {
      const result = await daemonOf(agent).call("tool_search", JSON.parse(json), signal);
      stateOf(agent).failed = false;
      return result;
    } catch (error) {
      if (signal.aborted || error.code === INVALID_INPUT) throw error;
      stateOf(agent).failed = true;
      throw new Error(`${error.message}. Every tool is shown until a search succeeds.`);
    }
  }

  async function search(args, exec) {
    const { reason, ...result } = await rank(args, exec);
    const { loaded } = stateOf(exec.agent);
    // A permission may have been withdrawn while the daemon worked.
    const matches = result.matches.filter((match) => mayUse(exec.agent, match.name));
    for (const match of matches.toReversed()) {
      loaded.delete(match.name);
      loaded.add(match.name);
    }
    for (const tool of loaded) if (isPinned(tool)) loaded.delete(tool);
    const gone = [...loaded].filter((tool) => !mayUse(exec.agent, tool));
    const dropped = [...gone, ...[...loaded].filter((tool) => !gone.includes(tool)).slice(0, -MAX_LOADED)];
    for (const tool of dropped) loaded.delete(tool);
    return { ...result, ...(reason && { reason }), matches, loaded: [...loaded], dropped };
  }

  function unload({ names }, { agent }) {
    const { loaded } = stateOf(agent);
    const result = { unloaded: [], alwaysAvailable: [], notLoaded: [] };
    for (const tool of new Set(names ?? loaded)) {
      const wasLoaded = loaded.delete(tool);
      if (isPinned(tool) && mayUse(agent, tool)) result.alwaysAvailable.push(tool);
      else result[wasLoaded ? "unloaded" : "notLoaded"].push(tool);
    }
    return { ...result, loaded: [...loaded] };
  }

  /** The PTC prompt section, as the harness would write it for these tools alone. */
  function sdkText(agent, tools) {
    const { language, programFormat } = ctx.get("ptcRuntime");
    const typed = tools
      .filter((tool) => tool.name !== "run_code")
      .map((tool) => ({ ...tool, output: ctx.tools.get(tool.name, agent).output.schema }));
    return harnessTools[SDK_RENDERERS[language]](typed, programFormat);
  }

  function register(tool, body) {
    ctx.tools.register({
      ...tool,
      async execute(args, exec) {
        const faults = harnessTools.validateJsonSchemaValue(tool.parameters, args, "");
        if (faults.length) throw new harnessTools.ToolArgsError(faults);
        if (!exec.agent) throw new Error(`${tool.name} can only be called by an agent`);
        return body(args, exec);
      },
    });
  }

  register(SEARCH, search);
  register(UNLOAD, unload);

  ctx.on("system-prompt/assemble", async (_assembly, context, next) => {
    const assembly = await next();
    const agent = context.agent ?? context.scope;
    // An agent that cannot search would have no way to a hidden tool.
    if (!agent || !mayUse(agent, SEARCH.name) || stateOf(agent).failed) return assembly;
    const isShown = (tool) => isPinned(tool.name) || stateOf(agent).loaded.has(tool.name);
    return {
      ...assembly,
      // A schema from outside the registry cannot be searched for, so it stays.
      tools: assembly.tools.filter((tool) => isShown(tool) || !mayUse(agent, tool.name)),
      sections: assembly.sections.map((section) =>
        section.name === SDK_SECTION && section.text
          ? { ...section, text: sdkText(agent, ctx.tools.schemas(agent).filter(isShown)) }
          : section,
      ),
    };
  });
  ctx.on("tools/execute", (exec, next) => {
    const loaded = states.get(exec.agent)?.loaded;
    if (loaded?.delete(exec.name)) loaded.add(exec.name);
    return next();
  });
  ctx.effect(() => () => Promise.all([...daemons.values()].map((daemon) => daemon.close())));
}
