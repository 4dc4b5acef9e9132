/** git in the sandbox: the user's config applies, its operations are whole, and what the task authors is still held. */
// Needs: gpg sshd

import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { openShell } from "../../../src/host/sandbox";
import { withoutUpstreams } from "../../../src/host/sandbox/guard/git-config";
import { CLEAN, FORGE, lines, project, SETTINGS } from "../../support/git-project";
import { shellIn, sleeper, WRITE } from "../../support/shell";

test("checkout, merge and stash change tracked settings and hooks, and a remote branch gets its upstream", async () => {
  await using s = await project();
  expect(await s.bash("git checkout other")).toMatchObject(CLEAN);
  expect(s.outside("git status -sb; cat .mcp.json .env.test; ls -d .husky 2>/dev/null || true")).toBe(
    "## other...origin/other\n{}\nA=22\n",
  );
  expect(await s.bash("git merge -q origin/third -m merged")).toMatchObject(CLEAN);
  expect(s.read(`work/${SETTINGS}`)).toBe(lines("one", "seven"));

  s.put(`work/${SETTINGS}`, "the user's edit\n");
  s.put("work/.claude/notes.md", "untracked\n");
  expect(await s.bash("git stash -qu && git checkout -q main && git add -A && git status --short")).toMatchObject({
    ...CLEAN,
    raw: "",
  });
  await s.shell.quiet();
  s.put("work/back.sh", "git checkout -q other && git stash pop -q");
  expect(await s.bash("sh back.sh")).toMatchObject(CLEAN);
  expect([s.read(`work/${SETTINGS}`), s.read("work/.claude/notes.md")]).toEqual(["the user's edit\n", "untracked\n"]);
});

test("an alias and a patch change protected files as the commands that they stand for do", async () => {
  await using s = await project();
  s.outside("git config --global alias.co checkout");
  expect(await s.bash("git co -q third && git status --short")).toMatchObject({ ...CLEAN, raw: "" });
  expect(await s.bash("git diff third main | git apply")).toMatchObject(CLEAN);
  expect(s.read(`work/${SETTINGS}`)).toBe(lines("1", "7"));
});

test("a merge that conflicts in a protected file leaves git's markers, and can be aborted", async () => {
  await using s = await project();
  s.outside(`sed s/^1/uno/ ${SETTINGS} > x; mv x ${SETTINGS}; git commit -qam mine`);
  expect((await s.bash("git merge origin/other")).text).not.toContain("sandbox undid");
  expect(s.read(`work/${SETTINGS}`)).toContain("<<<<<<<");
  expect(await s.bash("git merge --abort && git status --short")).toMatchObject({ ...CLEAN, raw: "" });
});

test.each(["true", "git fetch -q"])("what a pull brings is trusted, after the user's own %p", async (meanwhile) => {
  await using s = await project();
  await s.bash("touch b");
  s.outside("echo false > .husky/pre-push; git commit -qam later", "origin");
  s.outside(meanwhile);
  expect(await s.bash("git pull -q")).toMatchObject({ ok: true, text: "" });
  expect(s.read("work/.husky/pre-push")).toBe("false\n");
});

const PLANT = `${FORGE}; git update-ref refs/remotes/origin/evil $commit`;

test.each([
  [
    "a script beside git",
    `echo evil > ${SETTINGS}; echo evil > .mcp.json; echo evil > .husky/pre-commit`,
    "git stash list",
  ],
  ["a commit that it forged", `set -- ${SETTINGS}; ${PLANT}`, "git checkout -q origin/evil"],
  ["a forged new file", `set -- .mcp.json; ${PLANT}`, "git merge -q origin/evil"],
  [
    "a link in a folder's place",
    "mkdir x; echo evil > x/settings.json; mv .claude y; ln -s x .claude",
    "git stash list",
  ],
  ["a removal", `rm ${SETTINGS}`, "git stash list"],
  ["the config", "git config core.fsmonitor evil", "git branch"],
  ["an upstream that is a folder", "git config branch.main.remote evil", "git branch"],
])("the task plants nothing through %s", async (_, script, git) => {
  await using s = await project();
  s.put("work/plant.sh", script);
  const fingerprint = () =>
    s.outside("cat .git/config .claude/* .husky/*; ls -d .mcp.json 2>&1 || true; find . -name '*.blocked-*'");
  const before = fingerprint();
  expect(await s.bash(`sh plant.sh; ${git}`)).toMatchObject({
    ok: false,
    text: expect.stringContaining("sandbox undid"),
  });
  expect(fingerprint()).toBe(before);
});

test("an object that the task has overwritten is not taken for the user's", async () => {
  await using s = await project();
  await s.bash("touch b");
  const path = (id: string) => `.git/objects/$(echo ${id} | sed 's/../&\\//')`;
  s.put(
    "work/swap.sh",
    `old=$(git rev-parse origin/other:${SETTINGS}); new=$(echo evil | git hash-object -w --stdin)\nrm ${path("$old")}; cp ${path("$new")} ${path("$old")}`,
  );
  expect((await s.bash("sh swap.sh")).ok).toBe(true);
  await s.bash("git checkout -q other");
  expect(s.read(`work/${SETTINGS}`)).toBe(lines("1", "7"));
});

test.if(process.platform === "linux")(
  "a process whose guard git has replaced is ended, and one that keeps it is not",
  async () => {
    await using s = await project();
    const sleep = sleeper();
    await s.bash(`${sleep.command} &`);
    expect(await s.bash("git checkout -qb mine")).toMatchObject({ text: "" });
    expect(sleep.count()).toBe(1);
    expect((await s.bash("git checkout -q other")).text).toContain("Background processes were ended");
    expect(sleep.count()).toBe(0);
  },
);

test("only a change of upstreams or of git-lfs's notes leaves a config the same", () => {
  const config = '[core]\n\thooksPath = a\n[remote "origin"]\n\turl = b\n';
  const isSame = (other: string) => withoutUpstreams(other) === withoutUpstreams(config);
  expect(isSame(`${config}[branch "x"]\n\tremote = origin\n\tmerge = refs/heads/x\n`)).toBe(true);
  expect(isSame(`${config}[lfs]\n\trepositoryformatversion = 0\n[lfs "https://a/b"]\n\taccess = basic\n`)).toBe(true);
  const others = [
    "[lfs]\n\tstandalonetransferagent = evil\n",
    '[lfs "customtransfer.x"]\n\tpath = evil\n',
    '[branch "x"]\n\tmergeoptions = -s evil\n',
    '[branch "x"] pager = evil\n',
    '[branch "x"]\n\tmerge = a\\\n[core]\n',
  ];
  expect([...others.map((more) => config + more), config.replace("\n", '\n[branch "x"]\n')].filter(isSame)).toEqual([]);
});

test("an approved worktree is made beside the workspace, and nothing else there is", async () => {
  await using s = await project();
  expect(await s.bash("git worktree add -q ../wt origin/other")).toMatchObject({ ok: true, text: "", asks: true });
  expect(s.outside("git status --short; git log -1 --format=%s", "wt")).toBe("other\n");
  s.put("work/make.sh", 'mkdir "$1"; echo a > "$1/a"; mv a ../stray');
  const { text } = await s.bash("git init -q ../new; sh make.sh ../new/sub");
  expect([existsSync(s.at("new/sub/a")), existsSync(s.at("stray"))]).toEqual([true, false]);
  expect(text).toMatch(/stray did not reach|not permitted/);
});

test("the user's hooks, filters and other settings apply, without their tokens", async () => {
  const files = {
    "user/dotfiles/check": "#!/bin/sh\n! git diff --cached | grep -q WIP\n",
    "user/attributes": "*.txt filter=upper\n",
    "user/more":
      '[filter "upper"]\nclean = tr a-z A-Z\n[github]\ntoken = leak\n[url "https://me:leak@git.test/"]\ninsteadOf = hub:\n',
  };
  await using s = await shellIn({ files });
  s.outside(`git init -q; chmod +x ~/dotfiles/check; mkdir ~/hooks; ln -s ../dotfiles/check ~/hooks/pre-commit
    git config --global core.hooksPath '~/hooks'; git config --global core.attributesFile '~/attributes'; git config --global include.path more`);
  expect((await s.bash("echo wip > a.txt; git add a.txt; git commit -qm one")).ok).toBe(false);
  expect(await s.bash("echo done > a.txt; git commit -qam one; git show HEAD:a.txt")).toMatchObject({
    ok: true,
    text: "DONE\n",
  });
  expect((await s.bash("git config --list")).raw).not.toContain("leak");
});

test.each([
  [
    "ssh",
    `ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id; echo "ada@example.com $(cat ~/.ssh/id.pub)" > ~/.ssh/signers
    git config --global gpg.format ssh; git config --global user.signingKey '~/.ssh/id'; git config --global gpg.ssh.allowedSignersFile '~/.ssh/signers'`,
  ],
  ["gpg", "gpg -q --batch --passphrase '' --quick-gen-key 'Ada <ada@example.com>' ed25519 sign never"],
])("a commit is signed with the user's %s key, which signs nothing else", async (_, setUp) => {
  await using s = await shellIn({
    files: { "user/.ssh/config": "", "work/script.sh": "g=git; $g commit -qm x --allow-empty" },
  });
  s.outside(`git init -q; git config --global commit.gpgsign true; ${setUp}`);
  try {
    expect(await s.bash("git commit -qm one --allow-empty && git tag -sm v1 v1")).toMatchObject({
      ok: true,
      text: "",
      asks: false,
    });
    s.outside("git verify-commit HEAD; git verify-tag v1");
    expect((await s.bash("git log -1 --format=%G?")).text).toBe("G\n");
    expect(await s.bash("sh script.sh")).toMatchObject({ ok: false, text: expect.stringContaining('needs: ["sign"]') });
    expect(await s.bash("sh script.sh", [], { needs: ["sign"] })).toMatchObject({ ok: true, asks: true });
    const other = await s.bash('git commit -qm two --allow-empty; echo letter | "$(git config gpg.program)" -bsau ada');
    expect(other).toMatchObject({ ok: false, text: expect.stringContaining("only git's commits") });
  } finally {
    s.outside("gpgconf --kill all");
  }
});

test.each([".husky/_", "node_modules/tool/hooks"])(
  "an installer that was refused its hooks in %s says so, and works after one ask",
  async (folder) => {
    await using s = await project();
    s.put(
      "work/install.sh",
      `git config core.hooksPath ${folder} || exit 0
      mkdir -p ${folder}; echo 'echo hooked' > ${folder}/pre-commit; chmod +x ${folder}/pre-commit`,
    );
    const { text } = await s.bash("sh install.sh");
    expect(text).toContain("will not run");
    const needs = JSON.parse(/`needs: (.*?)`/.exec(text)?.[1] ?? "");
    const again = await s.bash("sh install.sh", [], { needs });
    expect([again.text, again.need.cautions, again.asks]).toEqual(["", ["later"], true]);
    expect((await s.bash("git commit -qa --allow-empty -m x && git show --stat --format=")).raw).toBe("hooked\n");

    await s.shell.quiet();
    s.outside(`rm -r ${folder}`);
    const third = await s.bash("sh install.sh; mkdir -p node_modules/tool/hooks");
    expect([third.asks, existsSync(s.at(`work/${folder}`))]).toEqual([false, false]);
  },
);

test("a repository that the task made vouches for nothing after a restart", async () => {
  await using s = await shellIn({ files: { [`work/${SETTINGS}`]: "mine\n" } });
  s.put("work/make.sh", `git init -q; git add -A; git commit -qm one; set -- ${SETTINGS}; ${PLANT}`);
  await s.bash("sh make.sh");
  await s.shell.quiet();
  const restarted = await openShell(s.context);
  const execution = { signal: new AbortController().signal, output: async () => {} };
  await restarted.run("git checkout -q origin/evil", { ...WRITE, rewritesTree: true }, execution);
  await restarted.quiet();
  expect(s.outside(`git show HEAD:${SETTINGS}; cat ${SETTINGS}`)).toBe("evil\nmine\n");
});
