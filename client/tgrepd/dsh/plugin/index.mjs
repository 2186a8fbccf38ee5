// Takes over `grep` and `glob` for each agent that has them. The tools' logic is in Python.
import { resolve } from "node:path";
import { PYTHON, Searches } from "./searches.mjs";

export const name = "tgrepd";
export const inject = ["tools", "agents"];

// The harness's own tools. Ours of any other name go to each agent that has its grep.
const STOCK_NAMES = ["grep", "glob"];

export function apply(ctx, config) {
  if (config?.enabled === false) return;
  const searches = new Searches(ctx, config ?? {});
  // The harness hands a call's arguments object, and nothing else of the call, to `render`.
  const answers = new WeakMap();
  const shadows = new Map();
  let changing = false;

  function shadowOf(stock, tool) {
    // A value that another plugin has replaced, perhaps to redact it, must not get our text.
    const answerFor = (args, value) => {
      const answer = answers.get(args);
      // The text and the card are asked for with one frozen copy, so it is compared once.
      if (answer && answer.copy !== value && answer.json === JSON.stringify(value)) answer.copy = value;
      return answer?.copy === value ? answer : undefined;
    };
    return {
      ...stock,
      description: tool.description,
      parameters: tool.input_schema,
      async execute(args, exec) {
        const answer = await searches.answer(stock, exec);
        if (answer.outcome !== "ok") {
          answers.set(exec, answer);
          throw new Error(answer.text);
        }
        answers.set(args, { ...answer, json: JSON.stringify(answer.value) });
        return answer.value;
      },
      output: {
        schema: tool.output_schema,
        render(args, value) {
          const text = answerFor(args, value)?.text;
          return text ? [{ type: "text", text }] : stock.output.render(args, value);
        },
        presentationMeta: (args, value) =>
          answerFor(args, value)?.meta ?? stock.output.presentationMeta(args, value),
      },
    };
  }

  /** Stands in for the stock tool that the harness does not have. Another plugin's tool keeps its name. */
  function besideGrep({ name }, agent) {
    const grep = ctx.tools.get("grep", agent);
    if (!grep || ctx.tools.get(name, agent)) return undefined;
    const render = (_args, value) => [{ type: "text", text: JSON.stringify(value) }];
    const { timeoutMs, isConcurrencySafe } = grep;
    return { name, timeoutMs, isConcurrencySafe, output: { render, presentationMeta: () => ({}) } };
  }

  function unshadow(agent) {
    for (const undo of shadows.get(agent) ?? []) undo();
    shadows.delete(agent);
  }

  // In an SSH profile the same paths name another machine's files, which only the stock tools reach.
  function hasLocalFiles(agent) {
    const files = agent.ctx.get("fs");
    const root = agent.session.header.cwd ?? process.cwd();
    return !files?.processPathFromHostPath || files.processPathFromHostPath(root) === resolve(root);
  }

  // An agent's own tools escape restrictions, so ours step aside to see what it is allowed now.
  function shadow(agent) {
    unshadow(agent);
    const undos = [];
    shadows.set(agent, undos);
    if (!hasLocalFiles(agent)) return;
    for (const tool of PYTHON.tools) {
      const stock = STOCK_NAMES.includes(tool.name) ? ctx.tools.get(tool.name, agent) : besideGrep(tool, agent);
      try {
        if (stock) undos.push(agent.ctx.tools.register(shadowOf(stock, tool)));
      } catch (error) {
        ctx.logger.warn(`tgrepd left ${tool.name} alone for one agent: ${error.message}`);
      }
    }
  }

  // Our own registrations raise tools/change too.
  function change(agents, action) {
    if (changing) return;
    changing = true;
    try {
      for (const agent of [...agents]) action(agent);
    } finally {
      changing = false;
    }
  }

  ctx.on("agent/created", ({ agent }) => change([agent], shadow));
  ctx.on("agent/disposed", ({ agent }) => change([agent], unshadow));
  ctx.on("tools/change", () => change(shadows.keys(), shadow));
  // The harness keeps the code of its own error classes only.
  ctx.on("tools/execute", async (exec, next) => {
    const result = await next();
    const code = answers.get(exec)?.code;
    return code ? { ...result, error: { ...result.error, info: { name: "SearchError", code } } } : result;
  });
  ctx.effect(() => async () => {
    change(shadows.keys(), unshadow);
    await searches.close();
  });
  change(ctx.agents.list(), shadow);
}
