/** The bash tool in the real sandbox: what was approved works, and reaches no further. */
// Needs: curl python3 sandbox
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { bashTool } from "../../src/host/tools/bash";
import { MAIN_CALL, stateOf } from "../support/policy";
import { shellIn, sleeper } from "../support/shell";

async function toolbox() {
  const box = await shellIn({
    workspace: "user/project",
    files: {
      "user/project/.env": "COLOUR=green\n",
      "user/project/src/a.txt": "a\n",
      "user/notes/todo.txt": "milk\n",
      "user/notes/old/x.txt": "x\n",
      "user/diary.txt": "private\n",
      "baton/device.json": "device key\n",
    },
  });
  box.outside("git init -q", "user/project");
  const tool = bashTool(box.context, box.shell);
  async function approved(command: string, trust?: Parameters<typeof stateOf>[0], timeout?: number) {
    let text = "";
    const output = async (piece: string) => {
      text += piece;
    };
    const plan = await tool.plan({ command, timeout }, stateOf(trust), MAIN_CALL);
    const result = await plan.execute({ signal: new AbortController().signal, output });
    return { ok: result.ok, text: text + (result.text ?? "") };
  }
  return { ...box, tool, approved };
}

test.each([
  ["cat .env", "green"],
  ["source .env && echo $COLOUR", "green"],
  ["cat ~/notes/*.txt", "milk"],
  ["cd ~/notes && ls", "todo.txt"],
  ["ls ~", "diary.txt"],
])("once approved, %s reads what it names", async (command, text) => {
  await using box = await toolbox();
  expect(await box.approved(command)).toEqual({ ok: true, text: expect.stringContaining(text) });
});

test.each([
  ["echo B=2 >> .env", "grep B=2 project/.env"],
  ["echo hi > ~/new.txt", "grep hi new.txt"],
  ["echo 'alias l=ls' >> ~/.bashrc", "grep alias .bashrc"],
  ["cp src/a.txt ~/notes/", "test -f notes/a.txt"],
  ["cp -r src ~/notes/copy", "test -f notes/copy/a.txt"],
  ["mkdir -p ~/made/deep && echo hi > ~/made/deep/f", "grep hi made/deep/f"],
  ["mv ~/notes/todo.txt src/", "test ! -e notes/todo.txt && grep milk project/src/todo.txt"],
  ["sed -i s/milk/tea/ ~/notes/todo.txt", "grep tea notes/todo.txt"],
  ["rm ~/diary.txt", "test ! -e diary.txt"],
  ["rm -rf ~/notes/old", "test ! -e notes/old"],
  ["git config user.name Grace", "grep Grace project/.git/config"],
  ["git branch -m trunk", "grep trunk project/.git/HEAD"],
  ["git remote add origin ../elsewhere", "grep elsewhere project/.git/config"],
  ["echo true > .git/hooks/pre-commit", "grep true project/.git/hooks/pre-commit"],
])("once approved, %s makes its change", async (command, check) => {
  await using box = await toolbox();
  expect(await box.approved(command)).toEqual({ ok: true, text: "" });
  box.outside(check, "user");
});

test("what one command had opened is closed to the next, and to the rest of itself", async () => {
  await using box = await toolbox();
  box.put("user/project/peek.sh", "cat .env ~/diary.txt ~/notes/todo.txt\n");
  expect((await box.approved("cat ~/notes/todo.txt; sh peek.sh")).text).not.toMatch(/green|private/);
  expect((await box.approved("sh peek.sh")).text).not.toMatch(/green|private|milk/);
});

test("in a read-only task an approval opens nothing for writing", async () => {
  await using box = await toolbox();
  await box.approved("touch made; echo x >> .env; rm ~/notes/todo.txt", { readOnly: true });
  expect(existsSync(box.at("user/project/made"))).toBe(false);
  expect([box.read("user/project/.env"), box.read("user/notes/todo.txt")]).toEqual(["COLOUR=green\n", "milk\n"]);
});

test("a failure gives its exit status", async () => {
  await using box = await toolbox();
  expect(await box.approved("echo no; exit 3")).toEqual({ ok: false, text: "no\n\n[Exit status 3.]" });
});

test("a command that outlasts its timeout is ended", async () => {
  await using box = await toolbox();
  const sleep = sleeper();
  expect(await box.approved(sleep.command, {}, 0.5)).toEqual({ ok: false, text: expect.stringContaining("timeout") });
  expect(sleep.count()).toBe(0);
});

test("once the network is granted, the task's servers stay in reach, and the machine's ask", async () => {
  await using box = await toolbox();
  const online = { allow: ["network" as const] };
  const listen = () => Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("the user's") });
  using machines = listen();
  const [early, late] = [listen(), listen()].map((spare) => {
    const { port } = spare;
    spare.stop(true);
    return port;
  });
  const get = (port?: number) => `curl -s --retry 50 --retry-delay 1 --retry-connrefused 127.0.0.1:${port}/src/a.txt`;
  const serve = (port?: number) => `python3 -m http.server -b 127.0.0.1 ${port} &>/dev/null & ${get(port)}`;
  const needOf = async (command: string) => (await box.tool.plan({ command }, stateOf(online), MAIN_CALL)).need;

  expect((await box.approved(serve(early))).text).toStartWith("a\n");
  expect((await box.approved(serve(late), online)).text).toStartWith("a\n");
  box.put("user/project/check.sh", get(early));
  for (const command of [get(early), get(late), "sh check.sh"]) {
    expect((await needOf(command)).cautions).toEqual([]);
    for (const trust of [online, {}]) expect((await box.approved(command, trust)).text).toBe("a\n");
  }
  expect((await needOf(`curl -X DELETE ${machines.url}`)).cautions).toEqual(["local"]);
});

test("removing a repository asks as destructive, and then works", async () => {
  await using box = await toolbox();
  box.outside("git init -q lib", "user/project");
  expect((await box.tool.plan({ command: "rm -rf lib" }, stateOf(), MAIN_CALL)).need.cautions).toEqual(["destructive"]);
  expect(await box.approved("rm -rf lib")).toEqual({ ok: true, text: "" });
  expect(existsSync(box.at("user/project/lib"))).toBe(false);
});

test.each([
  ["echo \"FileNotFoundError: No such file or directory: '$HOME/diary.txt'\"; false", "does not show"],
  ["echo 'TypeError: fetch failed'; false", "no network"],
  ["echo 'Could not resolve host: example.com' 2>&1 | tail -1", "no network"],
  ['sh -c \'python3 -c "open(\\"/usr/x\\", \\"w\\")"\' | cat', "allows writing only"],
  ["echo \"KeyError: 'DATABASE_URL'\"; false", ".env"],
])("the agent is told what the sandbox did to %s", async (command, hint) => {
  await using box = await toolbox();
  expect((await box.approved(command)).text.split("\n[").at(-1)).toContain(hint);
});

test.each(["echo 'ModuleNotFoundError: no module named x'; false", "echo 'a log: Could not resolve host' | tail"])(
  "the sandbox is not blamed for %s",
  async (command) => {
    await using box = await toolbox();
    expect((await box.approved(command)).text).not.toContain("sandbox");
  },
);
