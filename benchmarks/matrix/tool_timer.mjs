// A harness plugin that logs each tool call's time: its body, output validation, rendering and spill.
// The clock starts after the harness has synced its session log, which it does ahead of any tool.
import { appendFileSync } from "node:fs";

export const name = "tool-timer";
export const inject = ["tools"];

export function apply(ctx, { file }) {
  const started = new WeakMap();
  // Listeners nest in the order of their registration, so this late one is the innermost.
  ctx.once("agent/created", () => {
    ctx.on("tools/execute", (exec, next) => {
      started.set(exec, performance.now());
      return next();
    });
  });
  ctx.on("tools/result", (exec) => appendFileSync(file, `${performance.now() - started.get(exec)}\n`));
}
