import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { VENDORS } from "../../../src/agent/models/vendors";
import { loopbackOnly } from "../../support/loopback-only";
import { openTerminal } from "../../support/terminal";
import { BINARY, type TestDevice, until, type World, world } from "../../support/world";

const KEY = "saved-0123456789abcdef";
const newcomer = (w: World) =>
  w.device("laptop", { BATON_MODEL: undefined, ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined });
const configOf = (device: TestDevice) => parse(readFileSync(join(device.home, "config.toml"), "utf8"));

async function setUp(device: TestDevice, args: string[], key = "", env = {}) {
  const child = Bun.spawn([BINARY, "setup", ...args, "--file"], {
    env: { ...device.env, ...env },
    stdin: Buffer.from(key),
    stderr: "pipe",
  });
  const [stdout, stderr] = await Promise.all([child.stdout.text(), child.stderr.text()]);
  return { code: await child.exited, said: stdout + stderr };
}

/** Notes each request, and refuses those for a reply. */
function recorder() {
  const posts: { path: string; headers: Headers }[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch({ method, url, headers }) {
      if (method === "POST") posts.push({ path: new URL(url).pathname, headers });
      return Response.json({ error: { message: "not here" } }, { status: 404 });
    },
  });
  return { url: server.url.origin, posts, [Symbol.dispose]: () => void server.stop(true) };
}

loopbackOnly(import.meta.path, () => {
  test("every provider can be set up from a script, and is then listed with its suggested model in use", async () => {
    await using w = await world();
    const laptop = newcomer(w);
    w.ollama.pulled.set("coder", ["tools"]);
    for (const [provider, { usual = "coder" }] of VENDORS) {
      const address = provider === "azure" ? ["--base-url", "https://lab.openai.azure.com/openai/v1"] : [];
      expect(await setUp(laptop, [provider, "--no-check", ...address], KEY)).toMatchObject({ code: 0 });
      const [first] = await laptop.json(["models"]);
      expect(first).toMatchObject({ name: `${provider}/${usual}`, current: true, window: expect.any(Number) });
    }
  });

  test.each([
    ["azure", "AZURE_OPENAI_BASE_URL", "/openai/v1", "/openai/v1/responses"],
    ["xai", "XAI_BASE_URL", "/v1", "/v1/responses"],
    ["gemini", "GEMINI_BASE_URL", "/v1beta", "/v1beta/models/gemini-flash-latest:streamGenerateContent"],
    ["bedrock", "BEDROCK_BASE_URL", "", "/model/global.anthropic.claude-sonnet-5-5/converse-stream"],
  ])("%s at the shell's gateway keeps its API in a daemon without that shell", async (provider, name, base, path) => {
    await using w = await world();
    using gateway = recorder();
    const laptop = newcomer(w);
    expect(await setUp(laptop, [provider], KEY, { [name]: gateway.url + base })).toMatchObject({ code: 0 });
    await laptop.kill();
    await laptop.start("hello");
    const { headers } = await until(() => gateway.posts.find((post) => post.path === path));
    expect([...headers.values()].join()).toContain(KEY);
  });

  test("Bedrock's region and profile are saved, and sign a task that has neither in its shell", async () => {
    await using w = await world();
    using aws = recorder();
    const laptop = newcomer(w);
    const credentials = "[work]\naws_access_key_id = AKIDUMMY\naws_secret_access_key = dummy\n";
    await Bun.write(join(laptop.userHome, ".aws/credentials"), credentials);
    const shell = { AWS_DEFAULT_REGION: "eu-west-1", BEDROCK_BASE_URL: aws.url };
    expect(await setUp(laptop, ["bedrock", "--profile", "work"], "", shell)).toMatchObject({ code: 0 });
    await laptop.kill();
    await laptop.start("hello");
    const { headers } = await until(() => aws.posts[0]);
    expect(headers.get("authorization")).toMatch(/Credential=AKIDUMMY\/\d+\/eu-west-1\/bedrock/);
  });

  test("a cloud's settings are asked for, and join those that the config has", async () => {
    await using w = await world();
    const laptop = newcomer(w);
    expect(await setUp(laptop, ["vertex"])).toMatchObject({ code: 2, said: expect.stringContaining("--project") });
    expect(await setUp(laptop, ["azure"], KEY)).toMatchObject({ code: 2, said: expect.stringContaining("--base-url") });
    expect(await setUp(laptop, ["groq", "--region", "eu"], KEY)).toMatchObject({ code: 2 });
    laptop.configure('[providers.vertex.env]\nGOOGLE_CLOUD_LOCATION = "europe-west4"\n');
    {
      await using terminal = openTerminal(laptop, w.folder(), ["setup", "--no-check"]);
      await terminal.shows(/more: azure, bedrock, vertex/);
      terminal.enter("more\r3\r\rmy-project\r\r");
      await terminal.shows("The model is vertex/gemini-3.8-flash");
    }
    await using terminal = openTerminal(laptop, w.folder(), ["setup", "--no-check", "--file"]);
    await terminal.shows("Where should the model come from?");
    terminal.enter(`azure\rlab\r${KEY}\rmy-deployment`);
    await terminal.shows("The model is azure/my-deployment");
    expect(configOf(laptop).providers).toEqual({
      vertex: { env: { GOOGLE_CLOUD_LOCATION: "europe-west4", GOOGLE_CLOUD_PROJECT: "my-project" } },
      azure: { api: "azure", base_url: "https://lab.openai.azure.com/openai/v1" },
    });
  });

  test("doctor checks each fallback and the summary model", async () => {
    await using w = await world();
    const laptop = w.device("laptop");
    laptop.configure(
      `fallback = ["lab/a", "groq/b"]\nsummary_model = "typo/c"\n[providers.lab]\nbase_url = "${w.model.url}/v1"`,
    );
    const { code, stdout } = await laptop.run(["doctor"]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/ok +fallback +lab\/a: its server answers\nfix +fallback .*GROQ_API_KEY/);
    expect(stdout).toMatch(/ok +model .*\n +Its key is only in this shell.*baton setup anthropic/);
    expect(stdout).toMatch(/fix +summary .*summary_model: "typo\/c"/);
  });
});
