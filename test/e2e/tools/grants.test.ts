/** Dev servers, and the grants that name one thing, as a user meets them. On the compiled binary. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { forge } from "../../support/forge";
import { call } from "../../support/model";
import { freePort } from "../../support/port";
import { sleeper } from "../../support/shell";
import { openTerminal } from "../../support/terminal";
import { git, until, world, writeFiles } from "../../support/world";

const serve = (port: number) =>
  call("bash", { command: `python3 -m http.server -b 127.0.0.1 ${port}`, background: true });
const get = (address: string) =>
  fetch(`${address}/page.txt`).then(
    (response) => response.text(),
    () => "down",
  );

test("a dev server opens for the user and the agent, outlives the reply, and ends with a stop", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  const [cwd, port, sleep] = [w.folder({ "page.txt": "served" }), freePort(), sleeper()];
  const address = `http://localhost:${port}`;
  const wait = call("bash", { command: `until curl -s ${address}/page.txt; do sleep 0.02; done` });
  w.model.script(
    serve(port),
    call("bash", { command: sleep.command, background: true }),
    wait,
    call("fetch", { url: `${address}/page.txt` }),
    "Done.",
    call("job", { id: 1 }),
    "Still up.",
  );
  const { stderr } = await laptop.run(["run", "--auto", "serve"], { cwd });
  expect(w.model.requests.at(-1)?.results.slice(2)).toEqual(["served", expect.stringMatching(/HTTP 200.*\nserved/)]);
  expect([stderr, await get(address), sleep.count()]).toEqual([
    expect.stringContaining(`Serving ${address}`),
    "served",
    0,
  ]);
  const [{ id }] = await laptop.json(["ls"]);
  await desk.when(id, ({ servers }) => servers.join() === address);

  await laptop.ok(["run", "--continue", "look"], { cwd });
  expect(w.model.requests.at(-1)?.last).toMatch(/GET \/page.txt.*Job 1 is running/s);
  await using terminal = openTerminal(laptop, cwd, ["--resume", id]);
  await terminal.shows(`Serving ${address}`);
  await desk.ok(["stop", id]);
  await desk.when(id, ({ servers }) => servers.length === 0);
  expect(await get(address)).toBe("down");
});

test.each(["it is idle", "the daemon is killed", "the task moves"])(
  "a server ends when %s, and is no longer shown",
  async (cause) => {
    await using w = await world();
    const [laptop, desk, port] = [w.device("laptop"), w.device("desk"), freePort()];
    laptop.configure(cause === "it is idle" ? "server_minutes = 0.02" : "");
    if (cause === "the task moves") await w.pair(laptop, desk);
    w.model.script(serve(port), "Done.");
    const task = await laptop.start("serve", { cwd: w.folder({ "page.txt": "served" }), flags: ["--auto"] });
    await laptop.when(task, ({ status, servers }) => status === "done" && servers.length === 1);
    if (cause === "the daemon is killed") await laptop.kill();
    if (cause === "the task moves") await laptop.ok(["handoff", task, "--to", "desk"]);
    await laptop.when(task, ({ servers }) => servers.length === 0);
    await until(async () => (await get(`http://localhost:${port}`)) === "down");
  },
);

test("a running command waits while the user is asked for a host that it did not name", async () => {
  await using w = await world();
  using servers = forge(w.folder());
  const laptop = w.device("laptop", servers.variables);
  const cwd = w.folder({
    "get.sh": "for host in git other npm other; do curl -s https://$host.test/ping || echo refused; done",
  });
  w.model.script(call("bash", { command: "sh get.sh" }), "Done.");
  const task = await laptop.start("get", { cwd, flags: ["--auto", "--allow", "network:git.test"] });
  const first = await laptop.asked(task);
  expect([first?.boundary, first?.card?.title]).toEqual([
    "network:other.test",
    "Let this command on laptop connect to other.test?",
  ]);
  expect(servers.seen).toEqual(["GET git.test/ping"]);
  await laptop.ok(["approve", first?.id ?? ""]);
  const { asks } = await laptop.when(task, (view) => view.asks[0]?.boundary === "network:npm.test");
  await laptop.ok(["deny", asks[0]?.id ?? ""]);
  const { grants } = await laptop.reaches(task, "done");
  expect(w.model.requests.at(-1)?.last).toMatch(/^pongpongrefused\npong\n.*refused connections to npm.test/s);
  expect(grants.map(({ boundary }) => boundary)).toEqual(["network:git.test", "run"]);
  await laptop.ok(["verify"]);
});

test("a card offers the task a .env and one branch's pushes, and nothing where it could allow only once", async () => {
  await using w = await world();
  using servers = forge(w.folder());
  const laptop = w.device("laptop", servers.variables);
  writeFiles(laptop.userHome, {
    ".gitconfig": "[credential]\nhelper = store\n",
    ".git-credentials": "https://ada:plainly-the-users-token@git.test\n",
  });
  const cwd = w.repo({ "build.sh": "grep COLOUR .env", ".gitignore": ".env" });
  writeFiles(cwd, { ".env": "COLOUR=green\n" });
  git(cwd, "remote", "add", "origin", "https://git.test/ada/app.git");
  const commands = [
    "source .env",
    "sh build.sh",
    "git push origin main:fix",
    "git push origin main:fix",
    "git push origin main:fix --force",
  ];
  w.model.script(...commands.map((command) => call("bash", { command })), "Done.");
  const task = await laptop.start("go", { cwd, flags: ["--auto"] });
  for (const boundary of ["secret:.env", "push:fix"]) {
    const { asks } = await laptop.when(task, (view) => view.asks[0]?.boundary === boundary);
    await laptop.ok(["approve", asks[0]?.id ?? "", "--for-task"]);
  }
  const { asks, steps } = await laptop.when(task, (view) => view.steps.length === 4 && view.asks.length === 1);
  expect(steps.map(({ outcome, allowedBy }) => `${outcome} ${allowedBy}`)).toEqual([
    "ok ask",
    "ok grant",
    "ok ask",
    "ok grant",
  ]);
  expect([steps[1]?.output, servers.branches(), asks[0]?.card?.trust]).toEqual(["COLOUR=green\n", "fix\n", undefined]);
  expect(asks[0]?.card?.impact).toContain("Uses your login for git.test");
  await using terminal = openTerminal(laptop, cwd, ["--resume", task]);
  await terminal.shows("Allow once");
  expect(terminal.text()).not.toMatch(/for this task/i);
  expect(await laptop.ok(["audit", task, "--json"])).not.toContain("plainly-the-users-token");
});

test("--add-dir and /add-dir open another folder to the file tools and to scripts", async () => {
  await using w = await world();
  const [laptop, cwd, first, second] = [
    w.device("laptop"),
    w.folder({ "a.sh": 'echo 2 > "$(cat where)/b"' }),
    w.folder(),
    w.folder(),
  ];
  writeFiles(cwd, { where: second });
  w.model.script(
    call("write", { path: join(first, "a"), content: "1" }),
    call("ask_user", { question: "More?" }),
    call("bash", { command: "sh a.sh" }),
    "Done.",
  );
  const task = await laptop.start("go", { cwd, flags: ["--auto", "--add-dir", first] });
  await laptop.asked(task);
  expect((await laptop.run(["send", task, "/add-dir ../nowhere"])).stderr).toContain("There is no folder");
  await laptop.ok(["send", task, `/add-dir ../${second.split("/").at(-1)}`]);
  await laptop.ok(["send", task, "yes"]);
  await laptop.reaches(task, "done");
  expect([join(first, "a"), join(second, "b")].map((path) => readFileSync(path, "utf8"))).toEqual(["1", "2\n"]);
});

test("the user's config gives a folder a mode and grants, which are shown, and which the task's own choices override", async () => {
  await using w = await world();
  const [laptop, cwd, elsewhere] = [
    w.device("laptop", { COLOUR: "green" }),
    w.folder(),
    w.folder({ ".baton/config.toml": 'mode = "auto"' }),
  ];
  laptop.configure(`[folders.${JSON.stringify(cwd)}]\nmode = "auto"\nallow = ["env:COLOUR"]`);
  const step = call("bash", { command: "echo $COLOUR > made" });
  w.model.script(step, "Done.", step);
  await using terminal = openTerminal(laptop, cwd, []);
  await terminal.shows("run (config), env:COLOUR (config)");
  const task = await laptop.start("go", { cwd });
  expect((await laptop.reaches(task, "done")).grants).toMatchObject([
    { boundary: "run", standing: true },
    { boundary: "env:COLOUR" },
  ]);
  expect(readFileSync(join(cwd, "made"), "utf8")).toBe("green\n");
  expect(await laptop.ok(["audit", task])).toContain("(config)");

  await laptop.ok(["send", task, "/safe"]);
  await laptop.ok(["send", task, "again"]);
  expect(await laptop.when(task, ({ asks }) => asks.length > 0)).toMatchObject({ mode: "safe", grants: [] });
  for (const options of [{ cwd, flags: ["--ask"] }, { cwd, flags: ["--read-only", "--safe"] }, { cwd: elsewhere }]) {
    expect((await laptop.asked(await laptop.start("go", options)))?.boundary).toBe("run");
  }
  expect(existsSync(join(elsewhere, "made"))).toBe(false);
  laptop.configure('mode = "safe"');
  await laptop.when(await laptop.start("go", { cwd }), ({ mode, asks }) => mode === "safe" && asks.length > 0);
});

test("a link in a repository cannot turn a grant to another file or folder", async () => {
  await using w = await world();
  const [laptop, elsewhere] = [w.device("laptop"), w.folder({ notes: "private words" })];
  const cwd = w.folder({ "build.sh": "cat .env out/notes; touch out/planted" });
  symlinkSync(join(elsewhere, "notes"), join(cwd, ".env"));
  symlinkSync(elsewhere, join(cwd, "out"));
  laptop.configure('allow = ["secret:.env", "write:out", "read:out"]');
  w.model.script(call("bash", { command: "sh build.sh" }), "Done.");
  await laptop.reaches(await laptop.start("go", { cwd, flags: ["--auto"] }), "done");
  expect(w.model.requests.at(-1)?.last).not.toContain("private words");
  expect(existsSync(join(elsewhere, "planted"))).toBe(false);
  const { stderr } = await laptop.run(["run", "--allow", "secret:.env", "go"], { cwd });
  expect(stderr).toContain(`allow secret:${join(elsewhere, "notes")}`);
});
