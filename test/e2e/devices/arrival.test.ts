/** A task arrives able to work: with its dependencies, the secret file that the user named, and a remote to push to. */
// Needs: npm
import { expect, test } from "bun:test";
import { forge, TOKEN } from "../../support/forge";
import { call } from "../../support/model";
import { git, until, type World, world, writeFiles } from "../../support/world";

async function project(w: World, servers: ReturnType<typeof forge>) {
  const [laptop, desk] = [w.device("laptop", servers.variables), w.device("desk", servers.variables)];
  writeFiles(desk.userHome, {
    ".gitconfig": "[credential]\nhelper = store\n",
    ".git-credentials": `https://ada:${TOKEN}@git.test\n`,
    ".npmrc": `registry=https://npm.test/\n//npm.test/:_authToken=${TOKEN}\naudit=false\nupdate-notifier=false\n`,
  });
  writeFiles(laptop.userHome, { ".gitconfig": "[user]\nname = Ada\nemail = ada@example.com\n" });
  await w.pair(laptop, desk);
  const cwd = w.repo({
    "package.json": JSON.stringify({ dependencies: { "private-lib": "1.0.0" } }),
    ".gitignore": ".env\nnode_modules\n",
    "check.sh": "ls node_modules && grep COLOUR .env",
  });
  writeFiles(cwd, { ".env": "COLOUR=green\n", "node_modules/private-lib/package.json": "{}" });
  git(cwd, "remote", "add", "origin", "https://ada:laptops-own@git.test/ada/app.git");
  return { laptop, desk, cwd };
}

test("the install goes ahead of the step that was waiting, and the task then tests, commits and pushes", async () => {
  await using w = await world();
  using servers = forge(w.folder());
  const { laptop, desk, cwd } = await project(w, servers);
  const commands = [
    "sh check.sh",
    "git checkout -qb fix && git commit -q --allow-empty -m Fix",
    "git push -u origin fix",
  ];
  w.model.script(...commands.map((command) => call("bash", { command })), "Done.");
  const task = await laptop.start("fix it", { cwd });
  await laptop.asked(task);
  await laptop.ok(["handoff", task, "--to", "desk", "--allow", "run", "--allow", "secret:.env"]);
  for (const boundary of ["network:npm.test", "push:fix"]) {
    const { asks } = await laptop.when(task, (view) => view.asks[0]?.boundary === boundary);
    await laptop.ok(["approve", asks[0]?.id ?? ""]);
  }
  const { steps } = await desk.reaches(task, "done");
  expect(steps.map(({ title, outcome }) => `${title} ${outcome}`)).toEqual(
    ["npm install --no-package-lock", ...commands].map((command) => `${command} ok`),
  );
  expect([steps[1]?.output, servers.branches()]).toEqual(["private-lib\nCOLOUR=green\n", "fix\n"]);
  expect(w.model.requests.at(-1)?.system).toContain("npm install --no-package-lock. That worked.");

  await laptop.ok(["handoff", task, "--to", "laptop"]);
  expect(git(cwd, "log", "-1", "--format=%an %D")).toBe("Ada HEAD -> fix, origin/fix\n");
  expect(git(cwd, "remote", "get-url", "origin")).toContain("laptops-own");
  await desk.ok(["verify"]);
});

test("a standby has the secret file that it was given, and after a takeover a refused install is the agent's to deal with", async () => {
  await using w = await world();
  using servers = forge(w.folder());
  const { laptop, desk, cwd } = await project(w, servers);
  w.model.script(call("ask_user", { question: "Go on?" }), "Done.");
  const task = await laptop.start("wait", { cwd });
  await laptop.asked(task);
  const isCurrent = async () => (await laptop.json(["standby"])).copies[0]?.current;
  await laptop.ok(["standby", "desk"]);
  await until(isCurrent);
  expect(await laptop.ok(["standby", "desk", "--include", ".env"])).toContain(".env");
  await until(isCurrent);
  await laptop.kill();
  await desk.when(task, ({ reachable }) => !reachable);
  await desk.ok(["takeover", task, "--yes"]);
  const { workspace, arrival } = await desk.show(task);
  expect([await Bun.file(`${workspace}/.env`).text(), arrival.join()]).toEqual([
    "COLOUR=green\n",
    expect.stringContaining("came along: .env"),
  ]);
  await desk.ok(["resume", task]);
  await desk.ok(["deny", (await desk.asked(task)).id]);
  await desk.when(task, ({ asks }) => asks[0]?.tool === "ask_user");
  await desk.ok(["send", task, "Yes"]);
  await desk.reaches(task, "done");
  expect(w.model.requests.at(-1)?.system).toContain('Its outcome is "denied"');
});
