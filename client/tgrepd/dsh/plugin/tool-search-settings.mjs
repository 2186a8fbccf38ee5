// The tool search row's settings. The harness's plugin page edits the volatile ones in place.
import { createRequire } from "node:module";

// The page needs the harness's own schema library, which a file outside its profiles cannot import by name.
const harnessMain = createRequire(import.meta.url).resolve(process.argv[1]);
const z = createRequire(harnessMain)("@deepseek-ai/schemastery");

// The everyday tools, and those that a turn may be unable to end without.
const ALWAYS_AVAILABLE = [
  ...["bash", "read", "write", "edit", "grep", "glob", "skill", "todo_write"],
  ...["ask_user_question", "exit_plan_mode", "structured_output"],
];

const live = (schema, initial, description) => schema.default(initial).description(description).volatile();

export const Config = z.object({
  alwaysAvailable: live(z.array(z.string()), ALWAYS_AVAILABLE, "Tools that are shown without a search."),
  provider: live(
    z.union(["off", "ollama", "openai"]),
    "off",
    "Where embeddings come from. A provider is sent the queries, and the tools' names and descriptions.",
  ),
  ollamaModel: live(z.string(), "", "Empty: qwen3-embedding:4b. Pull it yourself first."),
  ollamaBaseUrl: live(z.string(), "", "Empty: Ollama on this machine."),
  openaiModel: live(z.string(), "", "Empty: text-embedding-3-small."),
  openaiBaseUrl: live(z.string(), "", "Any OpenAI-compatible API, up to its /v1. Empty: OpenAI."),
  openaiKeyEnv: live(
    z.string().pattern(/^([A-Za-z_]\w*)?$/).role("credential-ref"),
    "",
    "The name of a credential or environment variable. Empty: OPENAI_API_KEY for OpenAI, else no key.",
  ),
  embeddingTimeoutMs: live(z.number().min(1).max(600000), 20000, "After this long, BM25 answers alone."),
});

/** The `embeddings` parameter of one search, from the settings and credentials as they are now. */
export async function embeddingsOf(ctx, config) {
  const provider = config.provider.get();
  if (provider === "off") return undefined;
  const base_url = config[`${provider}BaseUrl`].get();
  return {
    provider,
    base_url,
    model: config[`${provider}Model`].get(),
    timeout_ms: config.embeddingTimeoutMs.get(),
    api_key: provider === "openai" ? await keyOf(ctx, config.openaiKeyEnv.get(), base_url) : undefined,
  };
}

async function keyOf(ctx, chosenName, baseUrl) {
  // OpenAI's key goes to another host only if the user names it.
  if (baseUrl && !chosenName) return undefined;
  const name = chosenName || "OPENAI_API_KEY";
  return (await ctx.get("credentials")?.resolve(name))?.value ?? process.env[name];
}
