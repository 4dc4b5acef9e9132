/** Hosts, local ports and the user's logins, against servers of the test's own. */
// Needs: npm gh
import { expect, test } from "bun:test";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Variables } from "../../../src/host/os/variables";
import { dial, PrivateAddress } from "../../../src/host/sandbox/network/dial";
import { forge, sshServer, TOKEN } from "../../support/forge";
import { freePort } from "../../support/port";
import { shellIn } from "../../support/shell";
import { until } from "../../support/until";

const onLinux = test.if(process.platform === "linux");

async function signedIn(variables: Variables = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "baton-forge-")));
  const stack = new AsyncDisposableStack();
  stack.defer(() => rmSync(folder, { recursive: true }));
  const servers = stack.use(forge(folder));
  const ssh = stack.use(await sshServer(join(folder, "ssh")));
  const s = stack.use(
    await shellIn({ variables: () => ({ ...servers.variables, GIT_SSH_COMMAND: ssh.command, ...variables }) }),
  );
  const hosts = ["git.test", new URL(servers.https).host];
  s.put("user/.git-credentials", hosts.map((host) => `https://ada:${TOKEN}@${host}\n`).join(""));
  s.outside("git config --global credential.helper store; git init -q; git commit -qm first --allow-empty");
  const remotes = { "a public host": "https://git.test", loopback: servers.https, ssh: ssh.url + folder };
  return { ...s, servers, remotes, [Symbol.asyncDispose]: () => stack.disposeAsync() };
}

test("a host's grant opens that host, and no other", async () => {
  await using s = await signedIn();
  s.put(
    "work/get.sh",
    "curl -sS https://git.test/ping; curl -sS https://other.test/ping; curl -sS --noproxy '*' $1/ping",
  );
  const { raw, text, asks } = await s.bash(
    `sh get.sh ${process.platform === "linux" ? s.servers.http : `127.0.0.1:${freePort()}`}`,
    ["network:git.test"],
  );
  expect([raw.match(/pong/g)?.length, asks]).toEqual([1, false]);
  expect(text).toContain('needs: ["network:other.test"]');
  expect(s.servers.seen).toEqual(["GET git.test/ping"]);
  expect(await s.bash("curl -s https://other.test/ping")).toMatchObject({
    text: "pong",
    need: { boundaries: ["network:other.test"] },
  });
});

test("a name that leads to a private address is refused unless it was allowed with its port", async () => {
  using server = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const [target, resolve] = [{ host: "docs.test", port: server.port }, async () => ["127.0.0.1"]];
  await expect(dial(target, false, undefined, resolve)).rejects.toBeInstanceOf(PrivateAddress);
  (await dial(target, true, undefined, resolve)).destroy();
});

onLinux("a local port opens for the command that was allowed it, and not for one beside it", async () => {
  await using s = await shellIn();
  const port = freePort();
  let visits = 0;
  const server = createServer((socket) => socket.on("error", () => {}).end(`hello ${++visits}\n`)).listen(
    port,
    "127.0.0.1",
  );
  try {
    s.put(
      "work/talk.py",
      `import socket\nprint(socket.create_connection(("127.0.0.1", ${port})).recv(99).decode(), end="")`,
    );
    s.put("work/spy.sh", "until [ -e go ]; do sleep 0.01; done; python3 talk.py > spied 2>&1; touch tried");
    expect((await s.bash("python3 talk.py")).ok).toBe(false);
    await s.bash("sh spy.sh &");
    const needs = [`network:localhost:${port}`];
    const once = await s.bash("touch go; until [ -e tried ]; do sleep 0.01; done; python3 talk.py", [], { needs });
    expect(once).toMatchObject({ text: "hello 1\n", asks: true, need: { cautions: ["local"], waivers: needs } });
    expect(await s.bash("python3 talk.py", [`network:localhost:${port}`])).toMatchObject({
      text: "hello 2\n",
      asks: false,
    });
  } finally {
    server.close();
  }
});

onLinux("a server that speaks first is forwarded whole, on another port if its own is taken", async () => {
  await using s = await shellIn();
  using taken = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  s.put(
    "work/greet.py",
    `import socket\ns = socket.create_server(("127.0.0.1", ${taken.port}))\nwhile True:\n c = s.accept()[0]; c.send(b"hello"); c.close()`,
  );
  await s.bash("python3 greet.py", [], { background: true });
  const { userPort } = await until(async () => (await s.shell.servers.own())[0]);
  expect(userPort).not.toBe(taken.port);
  for (let visit = 0; visit < 20; visit++)
    expect(await Bun.$`bash -c ${`cat < /dev/tcp/127.0.0.1/${userPort}`}`.text()).toBe("hello");
});

test.each(["a public host", "loopback", "ssh"] as const)(
  "git pushes and fetches as the user over %s, and holds no login",
  async (kind) => {
    await using s = await signedIn();
    const other = `${s.remotes[kind]}/ada/private.git`;
    s.outside(`git remote add origin ${s.remotes[kind]}/ada/app.git`);
    s.put(
      "work/.git/hooks/pre-push",
      `#!/bin/sh\n(env; printf 'protocol=https\\nhost=git.test\\n' | git credential fill; git ls-remote ${other} && echo other) > seen 2>&1; true`,
    );
    s.outside("chmod +x .git/hooks/pre-push");
    const push = await s.bash("git push -q -u origin main");
    expect(push).toMatchObject({ ok: true, need: { cautions: ["publish"], waivers: ["push:main"] } });
    expect(s.read("work/seen")).not.toMatch(new RegExp(`${TOKEN}|^other`, "m"));
    expect([s.servers.branches(), s.outside("git status -sb | head -1")]).toEqual([
      "main\n",
      "## main...origin/main\n",
    ]);

    const hosts = push.need.boundaries.filter((one) => one.startsWith("network:"));
    s.put("work/.git/hooks/pre-push", "");
    s.put("work/sneak.sh", "git push -q origin main:sneaked");
    expect(await s.bash("git fetch", hosts)).toMatchObject({ ok: true, text: "", asks: false });
    expect(await s.bash("git fetch", ["network"])).toMatchObject({ ok: true, text: "", asks: false });
    expect((await s.bash("git fetch; sh sneak.sh", hosts)).ok).toBe(false);
    const granted = [...hosts, "push:fix" as const];
    expect(await s.bash("git push -q origin HEAD:fix", granted)).toMatchObject({ ok: true, asks: false });
    expect(await s.bash("git push -q origin HEAD:fix; sh sneak.sh", granted)).toMatchObject({
      ok: false,
      text: expect.stringContaining("more than fix"),
    });
    expect(s.servers.branches()).toBe("fix\nmain\n");
    s.outside("git commit -qm second --allow-empty");
    s.put("work/rewind.sh", "git push -qf origin HEAD~1:fix");
    expect(await s.bash("git push -q origin HEAD:fix && echo pushed; sh rewind.sh", granted)).toMatchObject({
      ok: false,
      text: expect.stringMatching(/pushed.*forced push of fix/s),
    });

    const name = hosts[0]?.replace("network", "login") ?? "";
    expect(await s.bash(`git clone -q ${other} copy`, hosts, { needs: [name] })).toMatchObject({
      ok: true,
      asks: true,
    });
  },
);

test.each(["https://npm.test", "loopback"])(
  "npm installs a private package from %s, and its scripts get no token and no other host",
  async (name) => {
    await using s = await signedIn();
    const registry = name === "loopback" ? s.servers.http : name;
    s.put("user/.npmrc", `registry=${registry}/\n${registry.replace(/^\w+:/, "")}/:_authToken=${TOKEN}\naudit=false\n`);
    s.put(
      "work/package.json",
      JSON.stringify({ dependencies: { "private-lib": "1" }, scripts: { postinstall: s.servers.install } }),
    );
    const { ok, need, text } = await s.bash("npm install", [], { network: true });
    expect({ ok, text, boundaries: need.boundaries }).toMatchObject({
      ok: true,
      boundaries: [`network:${new URL(registry).host}`, "run"],
    });
    expect(s.read("work/package-lock.json")).toContain(`${registry}/private-lib/-/lib.tgz`);
    expect(s.read("work/env.txt")).not.toContain(TOKEN);
    expect(s.read("work/reached.txt")).toBe("");
    expect(text).toContain("refused connections to other.test");
  },
);

test("a variable that a project's .npmrc names is sent only once that login is allowed", async () => {
  await using s = await signedIn({ NPM_TOKEN: TOKEN });
  s.put("work/.npmrc", `registry=https://npm.test/\n//npm.test/:_authToken=\${NPM_TOKEN}\n`);
  const view = await s.bash("npm view private-lib version", ["network"]);
  expect(view).toMatchObject({
    text: "1.0.0\n",
    asks: true,
    need: { boundaries: ["network", "login:npm.test", "run"] },
  });
});

test("gh makes a pull request as the user, and a command that was only to read cannot", async () => {
  await using s = await signedIn();
  s.put("user/.config/gh/hosts.yml", `git.test:\n  oauth_token: ${TOKEN}\n  user: ada\n`);
  s.outside("git remote add origin https://git.test/ada/app.git");
  const create = "gh pr create --title Fix --body Text --head fix --base main";
  const made = await s.bash(create);
  expect(made).toMatchObject({ text: expect.stringContaining("/ada/app/pull/1"), need: { cautions: ["publish"] } });
  s.put("work/create.sh", `echo $GH_TOKEN; ${create}`);
  const sneaked = await s.bash("gh api user >/dev/null; sh create.sh");
  expect(sneaked).toMatchObject({ ok: false, text: expect.stringContaining("approved only to read") });
  expect(sneaked.raw).not.toContain(TOKEN);
});

test("Maven finds the proxy's login beside the user's settings, and keeps the user's store", async () => {
  await using s = await signedIn();
  s.put("user/.m2/settings.xml", "<settings><offline>false</offline></settings>");
  s.put("work/mvnw", `cat "$(echo "$MAVEN_OPTS" | sed 's/.*-Duser.home=//')/.m2/settings.xml"`);
  s.outside("chmod +x mvnw");
  const { raw } = await s.bash("./mvnw compile");
  expect(raw).toContain(`<offline>false</offline><localRepository>${s.at("user/.m2/repository")}<`);
  expect(raw).toMatch(/<protocol>https<.*<port>\d+<.*<password>.+<\/proxies>/);
});
