import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Resources } from "../../../src/agent/device/resources";
import { systemClock } from "../../../sync/ports";
import { call, held } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { openTerminal } from "../../support/terminal";
import { type TestDevice, until, world } from "../../support/world";

const CONFIG = '[resources.db]\ncommands = ["db.log"]\n\n[resources.port]\n';
const use = (name: string) => call("bash", { command: `echo ${name} >> db.log` });

async function queue(device: TestDevice, goal: string, cwd?: string) {
  const task = await device.start(goal, { cwd, flags: ["--auto"] });
  await device.reaches(task, "queued");
  return task;
}

test("a run holds a resource for its whole flow, and the others follow in order, as the user sets it", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  laptop.configure(CONFIG);
  await w.pair(laptop, desk);
  const cwd = w.folder();
  const pause = held("", use("alpha"));
  w.model.scriptFor("alpha", use("alpha"), pause, "Done.");
  for (const name of ["beta", "gamma", "delta"]) w.model.scriptFor(name, use(name), use(name), "Done.");
  w.model.scriptFor("apart", call("bash", { command: "touch apart" }), call("resources"), "Done.");
  const alpha = await laptop.start("alpha", { cwd, flags: ["--auto"] });
  await pause.reached;
  const [beta, gamma, delta] = [
    await queue(laptop, "beta", cwd),
    await queue(laptop, "gamma", cwd),
    await queue(laptop, "delta", cwd),
  ];

  expect((await laptop.json(["run", "apart", "--auto"], { cwd })).steps[1].output).toContain(
    `db: held by task ${alpha.slice(0, 8)}`,
  );
  await desk.when(gamma, ({ headline }) => headline === `queued for db, number 2 behind ${alpha.slice(0, 8)} “alpha”`);
  await desk.ok(["send", delta, "/place 1"]);
  await until(async () => (await desk.json(["resources"]))[0].waiters[0].task === delta);
  expect(await laptop.json(["resources"])).toMatchObject([
    {
      name: "db",
      device: "laptop",
      holder: { task: alpha },
      waiters: [{ task: delta }, { task: beta }, { task: gamma }],
    },
  ]);
  await laptop.ok(["stop", beta]);
  pause.release();
  await laptop.reaches(gamma, "done");
  expect(readFileSync(join(cwd, "db.log"), "utf8").split("\n").join(" ")).toBe("alpha alpha delta delta gamma gamma ");
  await until(async () => (await laptop.json(["resources"])).length === 0);
});

test("a holder that waits for the user is shown to those behind it, and can be made to yield", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  laptop.configure(CONFIG);
  w.model.scriptFor("alpha", use("alpha"), call("ask_user", { question: "Go on?" }), "Done.");
  w.model.scriptFor("beta", use("beta"), "Done.");
  const alpha = await laptop.start("alpha", { flags: ["--auto"] });
  await laptop.asked(alpha);
  const beta = await queue(laptop, "beta");
  expect((await laptop.show(beta)).headline).toContain("which waits for you");
  await using ui = openTerminal(laptop, w.folder());
  await ui.shows(new RegExp(`db@laptop.*${alpha.slice(0, 8)}.*waits for you.*${beta.slice(0, 8)}`));
  ui.enter("/resources");
  await ui.shows(/holds it +\w+ “alpha”, which waits for you.*\n▸ +Make it yield.*\n +1\. +\w+ “beta”/);
  await using phone = await pairPhone(w, laptop);
  await phone.sees(/alpha”, which waits for you/);
  await phone.tap("Make it yield");
  await laptop.reaches(beta, "done");
  expect((await laptop.show(alpha)).status).toBe("waiting");
});

test("a holder that is handed off frees the resource for the next", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  laptop.configure(CONFIG);
  await w.pair(laptop, desk);
  w.model.scriptFor("alpha", use("alpha"), call("ask_user", { question: "Go on?" }));
  w.model.scriptFor("beta", use("beta"), "Done.");
  const alpha = await laptop.start("alpha", { cwd: w.folder(), flags: ["--auto"] });
  await laptop.asked(alpha);
  const beta = await queue(laptop, "beta");
  await laptop.ok(["handoff", alpha, "--to", "desk"]);
  expect((await laptop.reaches(beta, "done")).steps).toMatchObject([{ outcome: "ok" }]);
});

test("two tasks that want each other's resource both finish", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  laptop.configure(CONFIG);
  const hold = (name: string) => call("resources", { hold: name });
  const pause = held("", hold("port"));
  w.model.scriptFor("alpha", hold("db"), pause, hold("port"), "Done.");
  w.model.scriptFor("beta", hold("port"), hold("db"), "Done.");
  const alpha = await laptop.start("alpha");
  await pause.reached;
  const beta = await queue(laptop, "beta");
  pause.release();
  await laptop.reaches(beta, "done");
  expect((await laptop.reaches(alpha, "done")).steps[1].output).toContain("has let go of db");
});

test("a lock that fails grants nothing, and one that another daemon holds is waited for", async () => {
  const resources = new Resources(systemClock);
  const broken = () => {
    throw new Error("no lock");
  };
  expect(() => resources.take("a", [{ name: "x", lock: broken }], 0)).toThrow("no lock");
  expect(resources.heldBy("a")).toEqual([]);
  const turn = new Promise((resolve) => resources.available.on(resolve));
  let tries = 0;
  const busy = [{ name: "x", lock: () => (++tries < 4 ? undefined : () => {}) }];
  expect(resources.take("a", busy, 0).is).toBe("queued");
  expect([await turn, tries]).toEqual(["a", 4]);
  expect(resources.take("a", busy, 0).is).toBe("held");
});

test("fifty like tasks run at once, and a stop ends only the one named", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const pause = held("Working", "Done.");
  w.model.script(pause);
  const tasks: string[] = [];
  for (let n = 0; n < 50; n++) tasks.push(await laptop.start("the same job"));
  await until(() => w.model.requests.length === 50);
  await laptop.ok(["stop", tasks[7]]);
  pause.release();
  await until(async () => (await laptop.json(["ls"])).filter(({ status }) => status === "done").length === 49);
  expect((await laptop.show(tasks[7])).status).toBe("stopped");
});

test("a task cannot write over another's edit until it has read it", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.folder({ "a.txt": "old\n" });
  const [read, write] = [call("read", { path: "a.txt" }), call("write", { path: "a.txt", content: "alpha\n" })];
  const pause = held("", write);
  w.model.scriptFor("alpha", read, pause, read, write, write, "Done.");
  w.model.scriptFor("beta", call("bash", { command: "echo beta > a.txt" }), "Done.");
  const alpha = await laptop.start("alpha", { cwd, flags: ["--auto"] });
  await pause.reached;
  await laptop.ok(["run", "beta", "--auto"], { cwd });
  pause.release();
  const { steps } = await laptop.reaches(alpha, "done");
  expect(steps.map(({ outcome }) => outcome)).toEqual(["ok", "failed", "ok", "ok", "ok"]);
  expect([steps[1].output, steps[2].output]).toEqual([
    expect.stringContaining("Read the file first"),
    expect.stringContaining("beta"),
  ]);
});

test("after kill -9 the waiters go on in the order that the user set, without those who had left", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  laptop.configure(CONFIG);
  const cwd = w.folder();
  w.model.scriptFor("alpha", use("alpha"), call("ask_user", { question: "Go on?" }));
  await laptop.asked(await laptop.start("alpha", { cwd, flags: ["--auto"] }));
  const tasks: string[] = [];
  for (const name of ["one", "two", "three", "four", "five"]) {
    w.model.scriptFor(name, use(name), "Done.");
    tasks.push(await queue(laptop, name, cwd));
  }
  await laptop.ok(["send", tasks[3], "/place 2"]);
  await until(async () => (await laptop.json(["resources"]))[0].waiters[1].task === tasks[3]);
  await laptop.ok(["stop", tasks[0]]);
  await laptop.kill();
  for (const task of tasks.slice(1)) await laptop.reaches(task, "done");
  expect(readFileSync(join(cwd, "db.log"), "utf8")).toBe("alpha\nfour\ntwo\nthree\nfive\n");
});
