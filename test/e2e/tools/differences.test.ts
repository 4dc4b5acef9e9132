// Needs: sandbox
/** Where the sandbox is not the user's machine, a command's result says so. */
import { expect, test } from "bun:test";
import { call } from "../../support/model";
import { sh } from "../../support/tree";
import { type World, world, writeFiles } from "../../support/world";

const bash = (command: string, needs?: string[]) => call("bash", { command, needs });
const results = ({ model }: World) =>
  model.requests.at(-1)?.messages.flatMap(({ role, text }) => (role === "tool" ? text : [])) ?? [];

test.concurrent("a copy of a secret file's blank is removed under any name, and a file that holds it is named", async () => {
  await using w = await world();
  const script = "mkdir dist; cp .env dist/env.txt; cp .env backup; cat x.sh .env > bundle";
  const [laptop, cwd] = [
    w.device("laptop"),
    w.folder({ ".env": `A=${"1".repeat(40)}`, ".gitignore": "dist", "x.sh": script }),
  ];
  w.model.script(bash("sh x.sh"), "Done.");
  const { id } = await laptop.json(["run", "build", "--auto"], { cwd });
  expect(sh(cwd, "ls . dist")).not.toMatch(/env.txt|backup/);
  expect(results(w)[0]).toContain(`The blank was written into ${cwd}/bundle,`);
  expect(await laptop.ok(["audit", id])).not.toContain("added backup");
});

test.concurrent("a hook that names a file in the home is said to have run without it, and refuses once it is shown", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ a: "0" })];
  writeFiles(laptop.userHome, {
    "hooks/pre-commit": "#!/bin/sh\n! { [ -f ~/.banned ] && git diff --cached | grep -f ~/.banned; }",
    ".banned": "ACME",
    ".gitconfig": "[user]\nname=u\nemail=u@e.invalid\n[core]\nhooksPath=~/hooks\n",
  });
  sh(laptop.userHome, "chmod +x hooks/*");
  const commit = "echo ACME >> a; git commit -qam x";
  w.model.script(bash("git status; touch b"), bash(commit), bash(commit, ["read:~/.banned"]), "Done.");
  const id = await laptop.start("commit", { cwd, flags: ["--auto"] });
  await laptop.ok(["approve", (await laptop.asked(id)).id]);
  await laptop.reaches(id, "done");
  const [status, blind, shown] = results(w);
  expect(blind).toContain(`pre-commit hook names ${laptop.userHome}/.banned`);
  expect(shown).toContain("Exit status 1");
  expect(`${status}${shown}`).not.toContain("hook names");
});

test.concurrent("what a script puts in the home's caches is said to be in the task's own", async () => {
  await using w = await world();
  const script = 'd=$(echo ~/.cac"he"); mkdir -p $d/$1 && cp x.sh $d/$1';
  const [laptop, cwd] = [w.device("laptop"), w.folder({ "x.sh": script, "y.sh": "cp y.sh ~/.m2/repository" })];
  sh(laptop.userHome, "mkdir -p .m2/repository");
  w.model.script(bash("sh x.sh pip"), bash("sh x.sh vid"), bash("sh y.sh"), "Done.");
  await laptop.json(["run", "move", "--auto"], { cwd });
  const own = (path: string) => expect.stringContaining(`has its own ${laptop.userHome}/${path}, so`);
  expect(results(w)).toEqual(["(no output)", own(".cache/vid"), own(".m2/repository")]);
});

test.concurrent("git does not show the values of the files that the sandbox hides", async () => {
  await using w = await world();
  const value = "Zq8vN3xT7bLk2Wp9RcY4";
  const files = { ".pgpass": "h:*:d:u:sunflowers\n", ".dev.vars": `A=${value}a\n`, "api/.dev.vars": `A=${value}b\n` };
  const [laptop, cwd] = [w.device("laptop"), w.repo(files)];
  w.model.script(bash("git log -p"), "Done.");
  await laptop.json(["run", "look", "--auto"], { cwd });
  expect(results(w)[0]?.match(/masked secret|Zq8|sunflowers/g)).toEqual(Array(3).fill("masked secret"));
});
