/** baton alone, at a usual size and at ten times it: many tasks, a long task, a flood of output, a file edited often. */
import { ok, strictEqual } from "node:assert";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeLongTask } from "../support/long-task";
import { call } from "../support/model";
import { pairPhone } from "../support/phone";
import { Relay } from "../support/relay";
import { KEY, openTerminal } from "../support/terminal";
import { type TestDevice, until, world } from "../support/world";
import { type Figures, median, timed } from "./figures";
import { BACK, opening } from "./phone-screens";
import { megabytesIn, megabytesOf } from "./usage";

const PATIENCE_MS = 300_000;
const SCREEN_MS = 60_000;
const KEYS = 10;

/** A measure taken at `usual` and at ten times it, with the size leading each row. */
const atBothSizes = (usual: number, unit: string, take: (size: number) => Promise<Figures>) => async () => {
  const figures: Figures = {};
  for (const size of [usual, usual * 10])
    for (const [row, value] of Object.entries(await take(size)))
      figures[`${size.toLocaleString("en")} ${unit}: ${row}`] = value;
  return figures;
};

async function drawn(terminal: ReturnType<typeof openTerminal>, text: string): Promise<void> {
  for (const deadline = Date.now() + SCREEN_MS; !terminal.text().includes(text); await Bun.sleep(1))
    ok(Date.now() < deadline, `no "${text}" in:\n${terminal.text()}`);
}

async function firstScreen(device: TestDevice, args: string[], text: string): Promise<number> {
  const start = performance.now();
  await using terminal = openTerminal(device, device.userHome, args);
  await drawn(terminal, text);
  return performance.now() - start;
}

export const tasks = atBothSizes(1000, "tasks", async (count) => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await writeLongTask(laptop, "Mend the failing test of the parser", 0, count);
  const lists = async () => strictEqual((await laptop.ok(["ls"])).trim().split("\n").length, count + 1);
  const figures: Figures = { "`baton ls`, cold, ms": await timed(lists), "`baton ls`, ms": await timed(lists) };
  figures["the terminal UI shows the list, ms"] = await firstScreen(laptop, [], "Mend the failing");
  await laptop.kill();
  w.model.script("Hello.");
  figures["prompt to answer, cold, ms"] = await timed(() => laptop.ok(["run", "hello"]));

  const relay = await Relay.between(laptop, desk);
  const holds = (total: number) => until(async () => (await desk.json(["ls"])).length === total, "a sync", PATIENCE_MS);
  figures["a new device has them all, ms"] = await timed(() => holds(count + 1));
  figures["its peak memory, MB"] = megabytesOf(await desk.pid(), "VmHWM");
  await desk.kill();
  await laptop.ok(["run", "hello"]);
  const before = relay.bytes;
  await holds(count + 2);
  figures["a reconnect that brings one task, KB"] = (relay.bytes - before) / 1000;
  return figures;
});

export const phoneTasks = atBothSizes(1000, "tasks on a phone", async (count) => {
  await using w = await world();
  const laptop = w.device("laptop");
  await writeLongTask(laptop, "Mend the failing test of the parser", 0, count);
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  const summarized = () =>
    page.evaluate(async () => {
      const done = <T>(request: IDBRequest<T>) =>
        new Promise<T>((got) => (request.onsuccess = () => got(request.result)));
      const all = await done((await done(indexedDB.open("baton"))).transaction("tasks").objectStore("tasks").getAll());
      return all.filter(({ summary }) => summary).length;
    });
  const sync = await timed(() =>
    until(async () => (await Bun.sleep(2000).then(summarized)) === count, "a sync", 2 * PATIENCE_MS),
  );
  await page.addInitScript(() => {
    new MutationObserver(() => document.querySelector("a.task") && performance.mark("listed")).observe(document, {
      childList: true,
      subtree: true,
    });
  });
  await page.reload();
  await phone.sees("Mend the failing");
  const listed = await page.evaluate(() => performance.getEntriesByName("listed")[0].startTime);
  return {
    "the first sync, ms": sync,
    "from opening the page to the list, ms": listed,
    "Settings, ms": await opening(page, '[aria-label="Settings"]', ".fields"),
    "back to the list, ms": await opening(page, BACK, "a.task"),
    "New task, ms": await opening(page, "a.floating", "textarea"),
  };
});

export const history = atBothSizes(10_000, "records", async (records) => {
  await using w = await world();
  const laptop = w.device("laptop");
  const steps = Math.ceil(records / 3);
  await writeLongTask(laptop, "A long job", steps);
  const [{ id }] = await laptop.json(["ls"]);
  const figures: Figures = { "stored bytes a record": (megabytesIn(laptop.home) * 2 ** 20) / records };
  for (const verb of ["show", "attach"]) {
    await laptop.kill();
    const opens = async () => ok((await laptop.ok([verb, id])).includes(`echo step ${steps}`));
    figures[`\`baton ${verb}\`, cold, ms`] = await timed(opens);
  }
  {
    await using terminal = openTerminal(laptop, laptop.userHome);
    await drawn(terminal, "A long job");
    terminal.type(KEY.enter);
    figures["it opens in the terminal UI, ms"] = await timed(() => drawn(terminal, `echo step ${steps}`));
  }
  const pid = await laptop.pid();
  figures["the daemon while it is open, MB"] = megabytesOf(pid);
  await Bun.sleep(40_000);
  figures["the daemon 40 s later, MB"] = megabytesOf(pid);

  const desk = w.device("desk");
  await w.pair(laptop, desk);
  const hasAll = async () => (await desk.json(["ls"]))[0]?.status === "done";
  figures["a new device has it, ms"] = await timed(() =>
    until(() => Bun.sleep(200).then(hasAll), "a sync", PATIENCE_MS),
  );
  figures["that device's peak memory, MB"] = megabytesOf(await desk.pid(), "VmHWM");
  figures["the sender's, MB"] = megabytesOf(pid, "VmHWM");
  return figures;
});

/** A terminal UI and a paired device both watch. */
export const output = atBothSizes(100, "MB of output", async (megabytes) => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  const relay = await Relay.between(laptop, desk);
  const bytes = megabytes * 2 ** 20;
  w.model.script(call("bash", { command: `yes 'a line of a very long log' | head -c ${bytes}` }), "All printed.");
  await using terminal = openTerminal(laptop, w.folder());
  await drawn(terminal, "No tasks yet");
  terminal.enter("/auto");
  terminal.enter("print it");
  await drawn(terminal, "very long log");
  const start = performance.now();
  const echoes: number[] = [];
  for (let count = 1; count <= KEYS; count++) {
    terminal.type("z");
    echoes.push(await timed(() => drawn(terminal, "z".repeat(count))));
  }
  await drawn(terminal, "All printed.");
  const ms = performance.now() - start;
  const [{ id }] = await laptop.json(["ls"]);
  ok((await laptop.show(id)).artifacts[0]?.size >= bytes, "the output was not kept");
  return {
    "from start to end, ms": ms,
    "a key shows meanwhile, ms": median(echoes),
    "the daemon's peak memory, MB": megabytesOf(await laptop.pid(), "VmHWM"),
    "the terminal UI's, MB": megabytesOf(terminal.child.pid, "VmHWM"),
    "sent to a paired device, MB": relay.bytes / 2 ** 20,
    "stored over printed": megabytesIn(laptop.home) / megabytes,
  };
});

export const edits = atBothSizes(20, "edits of a 4 MB file", async (count) => {
  await using w = await world();
  const laptop = w.device("laptop");
  const original = Array.from({ length: 80_000 }, (_, n) => `line ${n}.`.padEnd(51)).join("\n");
  const cwd = w.folder({ "big.txt": original });
  const edit = (n: number) => call("edit", { path: "big.txt", old: `line ${n}.`, new: `changed ${n}` });
  w.model.script(...Array.from({ length: count }, (_, n) => edit(n)), "Done.");
  const task = await laptop.start("edit it", { cwd, flags: ["--auto"] });
  await laptop.ok(["attach", task]);
  const text = () => readFileSync(join(cwd, "big.txt"), "utf8");
  ok(text().includes(`changed ${count - 1}`));
  const stored = megabytesIn(laptop.home);
  await laptop.ok(["undo", task]);
  ok(text() === original, "undo did not restore the file");
  return { "stored, MB": stored };
});
