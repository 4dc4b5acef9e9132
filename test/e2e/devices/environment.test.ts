import { expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { desktop } from "../../support/desktop";
import { act } from "../../support/desktop-programs";
import { call, scriptedModel } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { BINARY, until, type World, world } from "../../support/world";

function programs(w: World, scripts: Record<string, string>): string {
  const bin = w.folder(
    Object.fromEntries(Object.entries(scripts).map(([name, line]) => [name, `#!/bin/sh\n${line}\n`])),
  );
  for (const name of Object.keys(scripts)) chmodSync(join(bin, name), 0o755);
  return bin;
}

test.concurrent("a target that cannot do the job declines with the reason, and the task goes on where it was", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  const [strict, gone] = [scriptedModel({ key: "the-only-good-key" }), scriptedModel()];
  gone.stop();
  w.model.script(call("bash", { command: "touch a" }), "Done.");
  await w.pair(laptop, desk);
  const task = await laptop.start("touch", { cwd: w.repo() });
  await laptop.asked(task);
  const declines = async (reason: string, env = {}) => {
    await desk.kill();
    await desk.ok(["ls"], { env });
    await desk.when(task, ({ reachable }) => reachable);
    const { code, stderr } = await laptop.run(["handoff", task, "--to", "desk", "--anyway"]);
    expect([code, stderr]).toEqual([1, expect.stringMatching(new RegExp(`desk declined.*${reason}`))]);
  };
  await declines("ANTHROPIC_API_KEY", { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: gone.url });
  await declines("did not accept its API key", { ANTHROPIC_BASE_URL: strict.url }).finally(strict.stop);
  await declines("cannot reach anthropic/scripted", { ANTHROPIC_BASE_URL: gone.url });
  desk.configure("[handoff]\naccept = false");
  await declines("accept = false");
  desk.configure('[handoff]\nfrom = ["server"]');
  await declines("from does not list laptop");
  await laptop.ok(["approve", (await laptop.asked(task)).id]);
  expect((await laptop.reaches(task, "done")).steps).toMatchObject([{ device: "laptop", outcome: "ok" }]);
});

test.concurrent("a missing program or sandbox is a reason that the user can overrule, and all are told what changed", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const desk = w.device("desk");
  // No sandbox can be made inside this one.
  const cage = ["--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--die-with-parent", BINARY, "daemon"];
  desk.spawn(cage, { binary: "bwrap" });
  await until(desk.pid);
  const env = { PATH: `${programs(w, { frobnicate: "true" })}:${laptop.env.PATH}` };
  w.model.script(
    call("bash", { command: "cd . && frobnicate; never-installed" }),
    call("ask_user", { question: "More?" }),
    "Done.",
  );
  await w.pair(laptop, desk);
  const cwd = w.repo();
  const task = await laptop.start("frob", { cwd, env, flags: ["--auto", "--forbid", "network"] });
  await laptop.asked(task);
  const { stderr } = await laptop.run(["handoff", task, "--to", "desk"]);
  expect(stderr).toContain("It lacks programs that the task has used: frobnicate. It has no sandbox");
  desk.configure("[handoff]\nrequire_sandbox = true");
  expect((await laptop.run(["handoff", task, "--to", "desk", "--anyway"])).stderr).toContain("require_sandbox");
  desk.configure("");

  const printed = await laptop.ok(["handoff", task, "--to", "desk", "--anyway"]);
  await desk.asked(task);
  await desk.ok(["send", task, "no"]);
  const { arrival, workspace } = await desk.reaches(task, "done");
  for (const part of [`Folder: ${workspace}`, "Sandbox: bubblewrap → none", "frobnicate", "approved again: commands"])
    expect(arrival.join("\n")).toContain(part);
  for (const told of [printed, await laptop.ok(["attach", task]), w.model.requests.at(-1)?.system])
    expect(told).toContain(arrival.join("\n"));
});

test.concurrent("a phone outside the group moves a task and, once allowed there, follows it with the first one off", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  w.model.script(call("bash", { command: "touch a" }), "Finished on the desk.");
  await w.pair(laptop, desk);
  const task = await laptop.start("touch a file", { cwd: w.repo() });
  await using phone = await pairPhone(w, laptop, { flags: ["--only"] });
  await phone.follow("touch a file");
  await phone.follow("Details");
  await phone.tap("Hand off to desk");
  await phone.tap("Confirm");
  await desk.when(task, ({ owner }) => owner === "desk");
  await phone.page.goBack();
  await phone.sees("desk now runs this task");
  await phone.sees("Folder: ");
  const hint = await phone.page.getByText("baton allow").innerText();
  expect(await desk.json(["allow", hint.split(" ").at(-1) ?? ""])).toMatchObject({
    role: "steer",
    through: ["laptop"],
  });
  await phone.page.getByText("baton allow").waitFor({ state: "detached" });

  await laptop.kill();
  await phone.tap("Allow once");
  await phone.sees("Finished on the desk.");
  expect((await desk.show(task)).steps).toMatchObject([{ device: "desk", outcome: "ok", decidedOn: "phone" }]);
});

test("a task that has used the desktop does not move to a locked screen", async () => {
  await using w = await world();
  await using screen = await desktop(w, { manager: false });
  const [laptop, desk] = ["laptop", "desk"].map((name) => w.device(name, { DISPLAY: screen.DISPLAY }));
  w.model.script(act("move", { x: 1, y: 1 }), "Done.");
  await w.pair(laptop, desk);
  const task = await laptop.start("move", { cwd: w.folder(), flags: ["--allow", "desktop"] });
  await laptop.reaches(task, "done");
  const locker = screen.open(["i3lock", "--nofork"]);
  await screen.windowNamed("i3lock");
  expect((await laptop.run(["handoff", task, "--to", "desk"])).stderr).toContain("The screen is locked");
  locker.kill();
  await locker.exited;
  expect(await laptop.json(["handoff", task, "--to", "desk"])).toMatchObject({ owner: "desk" });
});
