import { expect, test } from "bun:test";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { openKeychain } from "../../support/keychain";
import { loopbackOnly } from "../../support/loopback-only";
import { call } from "../../support/model";
import { openTerminal } from "../../support/terminal";
import { vendorSites } from "../../support/vendor-sites";
import { BINARY, until, world } from "../../support/world";

async function setting() {
  const w = await world();
  const sites = await vendorSites(w);
  const laptop = w.device("laptop", { BATON_MODEL: undefined, ANTHROPIC_API_KEY: undefined, ...sites.variables });
  const flags = ["--file"];
  /** `finish` returns what the user pastes. With nothing, the input is closed. */
  async function signIn(provider: string, finish = async (redirect: string): Promise<string> => redirect) {
    const child = Bun.spawn([BINARY, "setup", provider, "--login", ...flags], {
      env: laptop.env,
      stdio: ["pipe", "pipe", "pipe"],
    });
    let said = "";
    const reading = (async () => {
      for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) said += text;
    })();
    const authorization = new URL(await until(() => said.match(/https:\S+(?=\n)/)?.[0]));
    child.stdin.write(await finish(sites.consent(authorization)));
    child.stdin.end();
    await reading;
    return { code: await child.exited, said: said + (await child.stdout.text()), query: authorization.searchParams };
  }
  const keys = () => readFileSync(join(laptop.home, "keys.json"), "utf8");
  const close = () => w.close().finally(sites[Symbol.dispose]);
  return { w, sites, account: sites.account, laptop, flags, signIn, keys, [Symbol.asyncDispose]: close };
}

loopbackOnly(import.meta.path, () => {
  test("ChatGPT is told baton's own name and a stable id, and its replies have no price", async () => {
    await using s = await setting();
    const { w, laptop, account } = s;
    const first = await s.signIn("openai", async (redirect) => {
      const page = await (await fetch(redirect)).text();
      expect(page).toContain(readFileSync(join(import.meta.dir, "../../../src/phone/static/icon.svg"), "utf8"));
      return "";
    });
    expect(first).toMatchObject({ code: 0 });
    expect(first.query.get("agent_name_hint")).toBe("baton");
    await laptop.kill();
    const second = await s.signIn("openai");
    expect(second.code).toBe(0);
    expect(second.query.get("ext_agent_host_id")).toBe(first.query.get("ext_agent_host_id"));

    w.model.script("Hello.");
    const task = await laptop.start("hello");
    await laptop.reaches(task, "done");
    expect(w.model.requests[0]).toMatchObject({ api: "responses", key: account.access });
    expect(w.model.requests[0]?.raw).not.toContain("max_output_tokens");
    expect(await laptop.ok(["audit", task, "--json"])).not.toContain("cost");
    expect((await laptop.json(["models"]))[0]).toEqual({ name: "openai/gpt-6.2-sol", window: 272_000, current: true });

    const path = join(laptop.home, "keys.json");
    expect(statSync(path).mode & 0o777).toBe(0o600);
    await laptop.kill();
    const shown = await laptop.ok(["exec", "--", "cat", path]);
    for (const token of [account.access, account.refresh]) expect(shown).not.toContain(token);
    expect(await laptop.ok(["setup", "openai", "--remove"])).toContain("sign-in for openai is deleted");
    expect(s.keys()).toBe("{}");
  });

  test("tokens are renewed in mid-task, one at a time, and stored before they are used", async () => {
    await using s = await setting();
    const { w, laptop, account } = s;
    account.lifeSeconds = 1;
    await s.signIn("openai");
    const stored: boolean[] = [];
    account.onRequest = () => void stored.push(s.keys().includes(account.refresh));
    account.outages.push(503);
    w.model.script(call("read", { path: "README.md" }), "Done.");
    await laptop.ok(["run", "read"], { cwd: w.repo() });
    expect(stored).toEqual([true, true]);
    expect(new Set(w.model.requests.map(({ key }) => key)).size).toBe(2);

    await laptop.kill();
    account.lifeSeconds = 3600;
    const before = account.refreshes;
    await Promise.all([1, 2, 3].map(() => laptop.ok(["run", "read"], { cwd: w.repo() })));
    expect(account).toMatchObject({ refreshes: before + 1, reuses: 0 });

    account.access = "revoked early";
    await laptop.ok(["run", "read"], { cwd: w.repo() });
    expect(account.refreshes).toBe(before + 2);
  });

  test("in a keychain, each renewal replaces the last, and --remove leaves nothing", async () => {
    await using s = await setting();
    const { w, laptop, account } = s;
    using keychain = await openKeychain(w);
    Object.assign(laptop.env, { DBUS_SESSION_BUS_ADDRESS: keychain.address });
    s.flags.length = 0;
    account.lifeSeconds = 1;
    expect((await s.signIn("openai")).said).toContain("The sign-in is in the keychain.");
    const first = account.refresh;
    w.model.script("Hello.");
    await laptop.ok(["run", "hello"]);
    await laptop.kill();
    const away = await laptop.run(["run", "hello"], { env: { DBUS_SESSION_BUS_ADDRESS: `${keychain.address}-gone` } });
    expect(away.stderr).toContain("baton setup openai --login --file");
    await laptop.kill();
    await laptop.ok(["run", "hello"]);
    expect(keychain.held()).toContain(account.refresh);
    expect(keychain.held()).not.toContain(first);
    expect(s.keys()).not.toContain(account.refresh);
    await laptop.ok(["setup", "openai", "--remove"]);
    expect(keychain.held()).toBe("");
  });

  test("an expired sign-in pauses the task and says how to sign in, after which it goes on", async () => {
    await using s = await setting();
    const { w, laptop, account } = s;
    await s.signIn("openai");
    Object.assign(account, { access: "gone", refresh: "gone" });
    w.model.script("Hello.");
    const task = await laptop.start("hello");
    expect(JSON.stringify(await laptop.reaches(task, "paused"))).toContain("baton setup openai --login");
    expect((await laptop.run(["doctor"])).stdout).toMatch(/fix +model .*baton setup openai --login/);
    await s.signIn("openai");
    await laptop.ok(["resume", task]);
    await laptop.reaches(task, "done");
  });

  test("a subscription's usage limit is not taken for a lack of credit", async () => {
    await using s = await setting();
    await s.signIn("openai");
    s.w.model.script({ status: 429, message: "subscription_sharing_usage_limit_exceeded" });
    expect((await s.laptop.run(["run", "hello"])).stderr).toContain("The subscription's usage limit is reached");
  });

  test("the token goes to no address that a variable or the config gives", async () => {
    await using s = await setting();
    const { w, laptop } = s;
    await s.signIn("openai");
    const gateway = `${w.model.url}/v1`;
    expect((await laptop.run(["run", "hi"], { env: { OPENAI_BASE_URL: gateway } })).stderr).toContain(
      "only for OpenAI itself, and OPENAI_BASE_URL",
    );
    laptop.configure(`model = "openai/gpt-6.2-sol"\n[providers.openai]\nbase_url = "${gateway}"`);
    expect((await laptop.run(["run", "hi"])).stderr).toContain("providers.openai.base_url");
    expect((await laptop.run(["setup", "openai", "--login"])).stderr).toContain("Delete that line first");
    expect(w.model.requests).toEqual([]);
  });

  test("a sign-in that fails names the cause, and saves nothing", async () => {
    await using s = await setting();
    const forged = await s.signIn("openai", async (redirect) => redirect.replace("state=", "state=x"));
    expect(forged).toMatchObject({ code: 1, said: expect.stringContaining("state mismatch") });
    using _ = Bun.listen({ hostname: "127.0.0.1", port: 1455, socket: { data() {} } });
    const { stderr } = await s.laptop.run(["setup", "openai", "--login"]);
    expect(stderr).toContain("Port 1455 is in use");
    expect(stderr).not.toMatch(/\bpi\b/i);
    expect(await s.laptop.run(["setup", "anthropic", "--login"])).toMatchObject({ code: 2 });
    expect(s.keys).toThrow("ENOENT");
  });

  test("OpenRouter's sign-in, from the menu, gives a key, and its long list is narrowed by typing", async () => {
    await using s = await setting();
    const { w, laptop, account } = s;
    await using terminal = openTerminal(laptop, w.folder(), ["setup", "--file"]);
    terminal.resize(400, 50);
    await terminal.shows("Where should the model come from?");
    terminal.enter("sign in with openrouter");
    await terminal.shows(/\d+ more\. Type to narrow/);
    terminal.enter("openrouter auto");
    await terminal.shows(/Model \[openrouter\/auto\]: openrouter auto[\s\S]*1 {2}openrouter\/auto/);
    terminal.enter("1");
    await terminal.shows("Address:");
    await fetch(s.sites.consent(new URL(terminal.text().match(/https:\S+/)?.[0] ?? "")));
    await terminal.shows("The model is openrouter/openrouter/auto");
    expect(await terminal.child.exited).toBe(0);
    w.model.script("Hello.");
    await laptop.ok(["run", "hello"]);
    expect(w.model.requests[0]).toMatchObject({ key: account.key, model: "openrouter/auto" });
  });

  test("the binary holds no other program's sign-in", () => {
    const binary = readFileSync(BINARY);
    expect(binary.includes("auth.openai.com/api/accounts/authorize")).toBe(true);
    for (const address of ["claude.ai/oauth", "/login/device/code", "/oauth2/device/code", "/deviceauth/"])
      expect(binary.includes(address), address).toBe(false);
  });
});
