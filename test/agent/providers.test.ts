import { expect, test } from "bun:test";
import { modelKeyNames } from "../../src/agent/models";
import { addressOf, endpointFor } from "../../src/agent/models/providers";
import { VENDORS } from "../../src/agent/models/vendors";

test.each([
  [{ OPENAI_API_KEY: "o", ANTHROPIC_API_KEY: "a" }, "anthropic", "a"],
  [{ OPENAI_API_KEY: "o\n", ANTHROPIC_API_KEY: "" }, "openai", "o"],
  [{ GEMINI_API_KEY: "g" }, "gemini", "g"],
  [{ OPENROUTER_API_KEY: "r" }, "openrouter", "r"],
])("with no model named, the key in %j chooses", (variables, provider, key) => {
  expect(endpointFor(undefined, variables, {})).toMatchObject({ provider, key });
});

test("with no key it says in two lines how to add a model", () => {
  expect(() => endpointFor(undefined, {}, {})).toThrow(/^No model.*ANTHROPIC_API_KEY.*\n.*ollama\/NAME\.$/);
});

test("OpenAI's own address speaks Responses, and any base URL speaks Chat Completions", () => {
  const key = { OPENAI_API_KEY: "o" };
  expect(endpointFor("openai/m", key, {}).api).toBe("responses");
  expect(endpointFor("openai/m", { ...key, OPENAI_BASE_URL: "http://box.test/v1" }, {})).toMatchObject({
    api: "openai",
    url: "http://box.test/v1",
  });
});

test.each([
  ["gemini", {}, "gemini", "generativelanguage.googleapis.com"],
  ["gemini", { GEMINI_BASE_URL: "https://box.test/v1beta" }, "gemini", "box.test"],
  ["gemini", { GEMINI_BASE_URL: "https://box.test/v1beta/openai" }, "openai", "box.test"],
  ["azure", { AZURE_OPENAI_RESOURCE_NAME: "acme" }, "azure", "acme.openai.azure.com"],
  ["bedrock", { AWS_REGION: "eu-west-1" }, "bedrock", "bedrock-runtime.eu-west-1.amazonaws.com"],
  ["xai", {}, "responses", "api.x.ai"],
  ["ollama", { OLLAMA_BASE_URL: "http://[::1]:9/v1" }, "ollama", "localhost"],
])("%s with %j speaks %s to %s", (provider, variables, api, host) => {
  expect(addressOf(`${provider}/m`, variables, {})).toMatchObject({ api, host });
});

test("a key for a provider that must be named chooses no model", () => {
  expect(() => endpointFor(undefined, { GROQ_API_KEY: "g", AWS_BEARER_TOKEN_BEDROCK: "b" }, {})).toThrow("No model");
});

test("a server that the config calls by a vendor's name keeps Chat Completions, and gets no key of that vendor's", () => {
  const at = (base_url: string) => endpointFor("mistral/m", { MISTRAL_API_KEY: "vendor" }, { mistral: { base_url } });
  expect(at("http://box.test/v1")).toMatchObject({ api: "openai", key: undefined });
  expect(at("https://api.mistral.ai/v1")).toMatchObject({ api: "openai", key: "vendor" });
});

test.each([
  ["deepseek", "openai", "DEEPSEEK_API_KEY"],
  ["xai", "responses", "XAI_API_KEY"],
] as const)("a server called %s needs no key of that vendor's, and gets none, also with api = %j", (name, api, key) => {
  const providers = { [name]: { api, base_url: "http://box.test/v1" } };
  for (const variables of [{}, { [key]: "vendor" }])
    expect(endpointFor(`${name}/m`, variables, providers)).toMatchObject({ api, key: undefined });
});

test("OpenAI's own address speaks Responses under any name", () => {
  expect(addressOf("work/m", {}, { work: { base_url: "https://api.openai.com/v1" } }).api).toBe("responses");
});

test("every suggested model is in its vendor's catalog, with a window and a price", async () => {
  for (const [provider, { usual, catalog }] of VENDORS) {
    if (!usual || provider === "openrouter") continue;
    const entry = (await catalog?.())?.[usual];
    expect([provider, Number(entry?.contextWindow) > 100_000, Number(entry?.cost.output) > 0]).toEqual([
      provider,
      true,
      true,
    ]);
  }
});

test("a model's own name may hold slashes, and a local one needs no key", () => {
  expect(endpointFor("ollama/hf.co/a/b:8b", {}, {})).toMatchObject({ model: "hf.co/a/b:8b", key: undefined });
});

test("the shell's key comes before the config's", () => {
  const providers = { anthropic: { api_key: "stored" } };
  expect(endpointFor(undefined, {}, providers).key).toBe("stored");
  expect(endpointFor(undefined, { ANTHROPIC_API_KEY: "shell" }, providers).key).toBe("shell");
});

test("a vendor's key is not sent to an address that has its own, or none", () => {
  const variables = { OPENAI_API_KEY: "vendor" };
  const base_url = "http://box.test/v1";
  expect(endpointFor("openai/m", variables, { openai: { base_url, api_key: "own" } }).key).toBe("own");
  expect(endpointFor("box/m", variables, { box: { base_url } })).toMatchObject({ api: "openai", key: undefined });
});

test("a configured provider's key variable is read, and is kept from commands", () => {
  const providers = { box: { api: "anthropic" as const, base_url: "http://box.test", api_key_env: "BOX_KEY" } };
  expect(endpointFor("box/m", { BOX_KEY: "b" }, providers)).toMatchObject({ api: "anthropic", key: "b" });
  expect(modelKeyNames(providers)).toEqual(expect.arrayContaining(["BOX_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"]));
});

test.each([
  ["gpt", {}, "Write PROVIDER/MODEL"],
  ["constructor/m", {}, "Write PROVIDER/MODEL"],
  ["openai/", {}, "Write PROVIDER/MODEL"],
  ["openai/m", { ANTHROPIC_API_KEY: "a" }, "Set OPENAI_API_KEY"],
  ["openai/m", { OPENAI_API_KEY: "“o”" }, "Paste the key again"],
  ["openai/m", { OPENAI_API_KEY: "o", OPENAI_BASE_URL: "box.test:80" }, "Set OPENAI_BASE_URL"],
  ["anthropic/m", { ANTHROPIC_API_KEY: "sk-ant-oat01-x" }, "a Claude Code login"],
  ["azure/m", { AZURE_OPENAI_API_KEY: "z" }, "Set AZURE_OPENAI_BASE_URL"],
  ["bare/m", {}, "providers.bare.base_url"],
])("%s with %j is refused with the fix", (name, variables, fix) => {
  expect(() => endpointFor(name, variables, { bare: {} })).toThrow(fix);
});
