// fff is a Node library. This answers each pattern on standard input with the time that its first page took.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [prefix, basePath, page] = process.argv.slice(2);
const { FileFinder } = createRequire(`${prefix}/`)("@ff-labs/fff-node");

function unwrap(result) {
  if (!result.ok) throw new Error(result.error);
  return result.value;
}

const finder = unwrap(FileFinder.create({ basePath }));
unwrap(await finder.waitForIndexReady(1_800_000));
console.log("{}");
for await (const line of createInterface({ input: process.stdin })) {
  const pattern = JSON.parse(line);
  const mode = /[\\.*+?|()[\]{}^$]/.test(pattern) ? "regex" : "plain";
  const options = { mode, smartCase: false, pageSize: Number(page), maxMatchesPerFile: Number(page) };
  const started = performance.now();
  const { items } = unwrap(finder.grep(pattern, options));
  console.log(JSON.stringify({ seconds: (performance.now() - started) / 1000, rows: items.length }));
}
finder.destroy();
