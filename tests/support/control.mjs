// A harness plugin through which a scripted model changes its own runtime, as other plugins might.
export const name = "control";
export const inject = ["tools", "loader"];

export function apply(ctx) {
  let allowAgain;
  let denyNextAgent = false;
  let redact = false;
  const actions = {
    deny: (agent) => void (allowAgain = agent.ctx.tools.restrict({ deny: ["grep"] })),
    allow: () => void allowAgain(),
    denyNextAgent: () => void (denyNextAgent = true),
    // As the harness's SSH filesystem does, map no path of this machine.
    goRemote(agent) {
      agent.ctx.get("fs").processPathFromHostPath = () => undefined;
      ctx.emit("tools/change");
    },
    redactNextResult: () => void (redact = true),
    async unload() {
      await [...ctx.loader.entries()].find((entry) => entry.options.id === "tgrepd").fiber.dispose();
    },
  };
  ctx.on(
    "agent/created",
    ({ agent }) => {
      if (denyNextAgent) actions.deny(agent);
      denyNextAgent = false;
    },
    { prepend: true },
  );
  ctx.on("tools/post-execute", (exec, result, next) => {
    if (!redact || exec.name !== "grep") return next();
    redact = false;
    return { kind: "accept", value: { matches: result.value.matches.map((m) => ({ ...m, line: "redacted" })) } };
  });
  ctx.tools.register({
    name: "control",
    description: "Change the runtime.",
    parameters: { type: "object", properties: { action: { type: "string" } } },
    output: { schema: { type: "string" }, render: (_, text) => [{ type: "text", text }] },
    execute: async ({ action }, exec) => (await actions[action](exec.agent)) ?? "done",
  });
}
