// A harness plugin that logs each tool call's time: policies, body, validation, rendering and spill.
import { appendFileSync } from "node:fs";

export const name = "tool-timer";
export const inject = ["tools"];

export function apply(ctx, { file }) {
  const started = new WeakMap();
  const start = (exec, next) => {
    started.set(exec, performance.now());
    return next();
  };
  ctx.on("tools/pre-execute", start, { prepend: true });
  ctx.on("tools/result", (exec) => appendFileSync(file, `${performance.now() - started.get(exec)}\n`));
}
