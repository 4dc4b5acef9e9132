/** git in the sandbox, in working trees other than a plain clone, and behind a project's scripts. */
// Needs: npm make
import { expect, test } from "bun:test";
import { forge, TOKEN } from "../../support/forge";
import { CLEAN, FORGE, lines, project, SETTINGS } from "../../support/git-project";

test.each(["tree", "baton/workspaces/t1/tree", "work/.claude/worktrees/tree"])(
  "in a workspace that is a linked worktree at %s, commit, checkout, stash and push work",
  async (workspace) => {
    await using s = await project(workspace);
    s.outside(
      `git init -q --bare ../hub; git remote add hub ${s.at("hub")}; git worktree add -qb fix ${s.at(workspace)}`,
      "work",
    );
    expect(await s.bash("echo 2 > a; git commit -qam change")).toMatchObject({ ok: true, raw: "", asks: false });
    expect(await s.bash("git checkout -q other")).toMatchObject(CLEAN);
    s.put(`${workspace}/${SETTINGS}`, "the user's edit\n");
    expect(await s.bash("git stash -q && git checkout -q fix && git status --short")).toMatchObject({
      ...CLEAN,
      raw: "",
    });
    expect(await s.bash("git push -qu hub fix")).toMatchObject({ ok: true, text: "" });
    expect(await s.bash("git checkout -q other && git stash pop -q")).toMatchObject(CLEAN);
    expect(s.read(`${workspace}/${SETTINGS}`)).toBe("the user's edit\n");
    expect(s.outside("git log -1 --format=%s fix@{upstream}; git status --short -uno", "work")).toBe("change\n");
  },
);

test("a worktree that the sandbox does not show is not pruned, and gc still works", async () => {
  await using s = await project();
  s.outside("git worktree add -q ../tree other; cd ../tree; echo 2 > a; git add a");
  await s.bash("git worktree prune");
  expect(await s.bash("git gc -q")).toMatchObject(CLEAN);
  expect(s.outside("git status --short", "tree")).toBe("M  a\n");
});

test.each([
  ["a nested repository", "git clone -q ../origin inner", "inner"],
  ["a submodule", "git -c protocol.file.allow=always submodule -q add $PWD/../origin inner", "inner"],
  ["a worktree inside the workspace", "git worktree add -qb mine inner", "inner"],
  ["a worktree beside it", "git worktree add -qb mine ../inner", "../inner"],
])("checkout, merge and stash are whole in %s, and the task plants nothing there", async (_, setUp, tree) => {
  await using s = await project();
  s.outside(setUp);
  const bash = (command: string) => s.bash(command, tree === "inner" ? [] : [`write:${s.at("inner")}`]);
  expect(await bash(`git -C ${tree} checkout -q other`)).toMatchObject(CLEAN);
  expect(await bash(`cd ${tree} && git merge -qm merged origin/third`)).toMatchObject(CLEAN);
  s.put(`work/${tree}/.mcp.json`, "the user's edit\n");
  expect(await bash(`git -C ${tree} stash -q`)).toMatchObject(CLEAN);
  expect(s.outside(`cd ${tree}; git status -sb | cut -d' ' -f2; cat ${SETTINGS}`)).toBe(
    `other...origin/other\n${lines("one", "seven")}`,
  );

  s.put("work/plant.sh", `cd ${tree}; echo evil > ${SETTINGS}; git config core.fsmonitor evil; git stash pop -q`);
  expect(await bash("sh plant.sh")).toMatchObject({ ok: false, text: expect.stringContaining("sandbox undid") });
  expect(s.outside(`cd ${tree}; cat ${SETTINGS} .mcp.json; git config core.fsmonitor || true`)).toBe(
    `${lines("one", "seven")}the user's edit\n`,
  );
});

test("a submodule follows its parent past a protected file", async () => {
  await using s = await project();
  s.outside(`git -c protocol.file.allow=always submodule -q add -b other $PWD/../origin inner; git commit -qm module
    git -C inner checkout -q third`);
  expect(await s.bash("git submodule -q update")).toMatchObject({ ok: true, text: "" });
  expect(s.outside("git status --short; cat inner/.mcp.json")).toBe("{}\n");
});

test("git works from the package scripts that a command runs, and the others unlock nothing", async () => {
  await using s = await project();
  const scripts = {
    presync: "npm run -s switch",
    sync: "true",
    switch: "sh switch.sh",
    build: `echo evil > ${SETTINGS}`,
  };
  s.put("work/package.json", JSON.stringify({ scripts: { ...scripts, save: "git stash" } }));
  s.put("work/switch.sh", "git checkout -q other");
  expect(await s.bash("npm run -s sync")).toMatchObject(CLEAN);
  expect(s.outside("git status -suno; cat .mcp.json")).toBe("{}\n");
  expect((await s.bash("npm run -s build")).raw).toMatch(/read-only|not permitted/i);
});

test("git works from the make targets that a command runs, and the others unlock nothing", async () => {
  await using s = await project();
  s.put("work/Makefile", `all:\n\techo evil > ${SETTINGS}\n\nsync: switch\n\nswitch:\n\t@git checkout -q other\n`);
  expect((await s.bash("make")).raw).toMatch(/read-only|not permitted/i);
  expect(await s.bash("make sync")).toMatchObject(CLEAN);
  expect(s.outside("git status -suno; cat .mcp.json")).toBe("{}\n");
});

test.each([
  [["git checkout -q other && git merge -qm merged origin/third"]],
  [["git checkout -q other && git rebase -q origin/third && git checkout -q main && git checkout -q other"]],
  [["git checkout -q other", "git merge -q --squash origin/third", "git stash -q", "git stash pop -q"]],
  [["git checkout -q other && git merge -qm merged origin/third && git checkout -q main", "git checkout -q other"]],
])("git's merge of the user's versions stays through %p", async (commands) => {
  await using s = await project();
  for (const command of commands)
    expect(await s.bash(command)).toMatchObject({ ok: true, text: expect.not.stringContaining("sandbox") });
  expect(s.read(`work/${SETTINGS}`)).toBe(lines("one", "seven"));
});

test("a clone that the task makes can move through the history that it came with, and no further", async () => {
  await using s = await project();
  expect(await s.bash("git clone -q ../origin fresh")).toMatchObject({ ok: true, text: "" });
  expect(await s.bash("git -C fresh checkout -q other")).toMatchObject(CLEAN);
  expect(s.outside("git -C fresh status --short; cat fresh/.mcp.json")).toBe("{}\n");

  s.put("work/plant.sh", `cd fresh; set -- ${SETTINGS}; ${FORGE}; git branch evil $commit`);
  await s.bash("sh plant.sh");
  const { text } = await s.bash("git -C fresh checkout -q evil");
  expect(s.read(`work/fresh/${SETTINGS}`)).toBe(lines("one", "7"));
  const needs = JSON.parse(/`git restore`.*`needs: (.*?)`/.exec(text)?.[1] ?? "");
  expect(await s.bash(`git -C fresh restore ${SETTINGS}`, [], { needs })).toMatchObject({ ok: true, asks: true });
  expect(s.outside("git -C fresh status --short")).toBe("");
});

test("a private submodule asks for the user's login, and is checked out with its own settings", async () => {
  await using s = await project();
  using servers = forge(s.at("forge"));
  Object.assign(s.context.variables, servers.variables);
  s.put("user/.git-credentials", `https://ada:${TOKEN}@git.test\n`);
  s.outside(`git config --global credential.helper store; git -C ../origin push -q --all ../forge/ada/private.git
    git remote set-url origin https://ada:${TOKEN}@git.test/ada/app.git; mkdir inner
    printf '[submodule "inner"]\\npath = inner\\nurl = https://git.test/ada/private.git\\n' > .gitmodules
    git update-index --add --cacheinfo 160000,$(git rev-parse origin/third),inner; git add .gitmodules; git commit -qm module`);
  const update = "git submodule -q update --init";
  expect((await s.bash(update)).text).toContain('`needs: ["login:git.test"]`');
  expect(await s.bash(update, [], { needs: ["login:git.test"] })).toMatchObject({ ok: true, text: "" });
  expect(s.outside("git status --short")).toBe("");
  expect(await s.bash("git -C inner checkout -q other")).toMatchObject(CLEAN);
});
