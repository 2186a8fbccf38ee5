// A tool through which a scripted model does what a user or another plugin would.
export const name = "operator";
export const inject = ["tools"];

const ROW = "tgrepd-tool-search";

export function apply(ctx) {
  const undo = new Map();
  const define = (name, description, execute) => ({
    name,
    description,
    parameters: { type: "object", properties: {} },
    output: { schema: { type: "string" }, render: (_args, text) => [{ type: "text", text }] },
    execute,
  });
  const actions = {
    add(descriptions) {
      for (const [name, text] of Object.entries(descriptions)) {
        undo.set(name, ctx.tools.register(define(name, text, async () => `${name} ran`)));
      }
    },
    addHalfEmoji: (name) => void undo.set(name, ctx.tools.register(define(name, "\ud83d", async () => ""))),
    remove: (names) => names.forEach((name) => undo.get(name)()),
    deny: (deny, agent) => void agent.ctx.tools.restrict({ deny }),
    describe: () => ctx.get("settings").describe().find((form) => form.ns === ROW),
    save: (values) => ctx.get("settings").update(ROW, values),
    storeCredential: ([name, value]) => ctx.get("credentials").set(name, value),
    removePlugin: () => [...ctx.get("loader").entries()].find((row) => row.options.id === ROW).fiber.dispose(),
  };
  const operate = async ({ action, value }, exec) =>
    JSON.stringify((await actions[action](value, exec.agent)) ?? null);
  ctx.tools.register(define("operator", "", operate));
}
