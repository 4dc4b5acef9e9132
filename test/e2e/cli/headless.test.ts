/** `baton run` in scripts and pipes, and going on with an earlier task. */
import { expect, test } from "bun:test";
import { call, held } from "../../support/model";
import { BINARY, jsonLines, until, world } from "../../support/world";

test("a prompt comes from a pipe, alone or after the words, and a silent socket holds nothing up", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(({ goal }) => `<${goal}>`);
  const shell = async (script: string, stdin: "pipe" | "ignore" = "ignore") => {
    const child = Bun.spawn(["sh", "-c", script, BINARY], { cwd: w.folder(), env: laptop.env, stdin, stderr: "pipe" });
    return (await child.stdout.text()) + (await child.stderr.text());
  };
  expect(await shell(`printf '\\357\\273\\277안녕\\n' | "$0" run`)).toBe("<안녕>\n");
  expect(await shell('echo log | "$0" run explain')).toBe("<explain\n\nlog>\n");
  expect(await shell('echo log | "$0" run explain -')).toBe("<explain\n\nlog>\n");
  expect(await shell('echo log | "$0"')).toBe("<log>\n");
  expect(await shell('"$0" run alone', "pipe")).toBe("<alone>\n");
  expect(await shell('yes | "$0" run')).toContain("over 1000000 characters");
  expect(await shell('"$0" run x < "$0"')).toContain("not text");
  expect(await shell('"$0" run /init')).toContain("<Write an AGENTS.md");
});

test("a slow command in a pipe is waited for, and a program that keeps the input open is not", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.folder();
  const start = (...command: string[]) =>
    Bun.spawn([...command, BINARY], { cwd, env: laptop.env, stdin: "pipe", stderr: "pipe" });
  w.model.script(({ goal }) => `<${goal}>`);
  const slow = '{ until grep -qs Waiting said; do sleep 0.05; done; echo log; } | timeout 50 "$0" run fix 2> said';
  expect(await start("sh", "-c", slow).stdout.text()).toBe("<fix\n\nlog>\n");

  const keeper = start("bash", "-c", 'exec 3< <(:); exec 4> /dev/fd/3; "$0" run alone <&3 4>&-; true');
  expect([await keeper.stdout.text(), await keeper.stderr.text()]).toEqual(["<alone>\n", ""]);

  const thinking = held("", "Which?");
  w.model.script(thinking, "Heard.");
  const tardy = start("sh", "-c", '"$0" run fix');
  await thinking.reached;
  tardy.stdin.write("late log");
  await tardy.stdin.end();
  const [{ id }] = await laptop.json(["ls"]);
  await laptop.when(id, ({ inputs }) => inputs[0]?.text === "late log");
  thinking.release();
  expect(await tardy.stdout.text()).toEndWith("Heard.\n");
});

test("--json streams events and ends with the task, and standard error says how to approve", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(call("bash", { command: "touch a; echo made" }), "Done.");
  const running = laptop.spawn(["run", "go", "--json"], { cwd: w.repo() });
  const [, ask] = await until(() => running.stderr.match(/touch a.*baton approve (\w+).*--allow run/s));
  await until(() => running.stdout.includes(`baton approve ${ask}`));
  await laptop.ok(["approve", ask]);
  const events = jsonLines((await running.done).stdout).filter(
    ({ type }) => !["status", "delta", "event"].includes(type),
  );
  expect(events).toMatchObject([
    { type: "task", goal: "go" },
    { type: "reply", calls: [{ name: "bash" }] },
    { type: "ask", boundary: "run" },
    { type: "ask_end", id: events[2].id, verdict: "once" },
    { type: "step", tool: "bash", call: events[1].calls[0].id },
    { type: "step_end", outcome: "ok", output: "made\n" },
    { type: "reply", text: "Done." },
    { type: "result", id: events[0].id, status: "done", answer: "Done." },
  ]);
});

test("--continue goes on with this folder's latest conversation, and prints only what is new", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.folder();
  w.model.script("First.", ({ goal, model }) => `More of ${goal} by ${model}.`);
  expect((await laptop.run(["run", "-c", "more"], { cwd })).stderr).toContain("No task has run in this folder");
  for (const [goal, folder] of [
    ["old", cwd],
    ["new", cwd],
    ["elsewhere", w.folder()],
  ])
    await laptop.ok(["run", goal], { cwd: folder });
  await laptop.ok(["exec", "true"], { cwd });
  const output = await laptop.ok(["run", "--continue", "more", "--model", "anthropic/other"], { cwd });
  expect(output).toEndWith("More of new by other.\n");
  expect(output).not.toContain("First.");
  expect(await laptop.run(["resume"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/new\n.*old\n.*elsewhere\n$/),
  });
});
