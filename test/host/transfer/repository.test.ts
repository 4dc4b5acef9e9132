/** A repository arrives whole, by a handoff and by a takeover, and commits there as it would have at home. */
// Needs: git-crypt git-lfs
import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { portableAddress } from "../../../src/host/git/addresses";
import { syncCommand } from "../../../src/host/os/flush";
import { settingChanges } from "../../../src/host/transfer/repository/settings";
import { GIT_STATE, read, tasksIn } from "../../support/mover";
import { COMMIT_ALL, fill, folders, picture, sh } from "../../support/tree";

const folder = folders();
const task = tasksIn(folder);
type Task = ReturnType<typeof task>;

const WHOLE = `${GIT_STATE}; git for-each-ref --format='%(refname) %(objectname) %(upstream) %(symref)'
  git stash list --format='%H %gs'; git ls-files -v; git remote -v`;

/** Returns a script that gives the repository an origin that has its commits. */
const published = (remote = folder()) =>
  `git init -qb main --bare ${remote}; git remote add origin ${remote}; git push -qu origin main; git remote set-head origin main`;

describe.each([
  ["a handoff", (t: Task) => t.arrive()],
  ["a takeover", (t: Task) => t.rescue()],
])("after %s", (_, arrive) => {
  test("it has its name, remotes, upstreams, stashes, notes, index flags and local rules", async () => {
    const t = task(
      { a: "a\n", local: "l\n", assumed: "s\n" },
      `${COMMIT_ALL}; ${published()}; git commit -q --allow-empty -m ahead; git notes add -m note
       echo 1 >> a; git stash -qm one; echo u > u; git stash -qum two
       echo mine | tee local assumed; git update-index --skip-worktree local; git update-index --assume-unchanged assumed
       echo n > new; git add -N new; : > empty; git add empty; echo '*.tmp' > .git/info/exclude; git config user.email me@work.example`,
    );
    const { there } = await arrive(t);
    expect(basename(there)).toBe(basename(t.origin));
    const state = `${WHOLE}; git config user.email; git check-ignore x.tmp`;
    expect(sh(there, state)).toBe(sh(t.origin, state));
    expect(sh(there, "git push -q; git stash show -p 'stash@{1}'")).toContain("+1");
  });

  test("it has its submodules, nested ones too, with their own commits and changes", async () => {
    const [inner, outer] = [folder({ i: "i" }), folder({ o: "o", "kept.log": "k" })];
    const add = (from: string, path: string) => `git -c protocol.file.allow=always submodule -q add ${from} ${path}`;
    sh(inner, COMMIT_ALL);
    sh(outer, `${COMMIT_ALL}; ${add(inner, "in")}; git commit -qm in`);
    const t = task(
      { ".gitignore": "*.log" },
      `${COMMIT_ALL}; ${add(outer, "lib/out")}; ${add(inner, "unused")}; git commit -qm modules; git submodule -q deinit unused
       git -c protocol.file.allow=always submodule -q update --init --recursive lib/out
       cd lib/out/in; echo more > i; git commit -qam unpushed; echo dirty > i`,
    );
    const { there, ...told } = await arrive(t);
    const state = `${WHOLE}; git submodule status --recursive; git submodule foreach --recursive "${WHOLE}"`;
    expect([picture(there), sh(there, state)]).toEqual([picture(t.origin), sh(t.origin, state)]);
    expect(JSON.stringify(told)).not.toContain("kept.log");
  });

  test("it has its LFS objects, commits pointers, and pushes the contents", async () => {
    const remote = folder();
    const t = task(
      {},
      `git init -qb main; git lfs install --local; git lfs track '*.bin'; head -c 2M /dev/urandom > a.bin; ${COMMIT_ALL}
       git init -q --bare ${remote}; git remote add origin file://${remote}; echo second > a.bin; git commit -qam second`,
    );
    const { there } = await arrive(t);
    expect(sh(there, "git status --porcelain; git checkout -q HEAD^; wc -c < a.bin; git checkout -q main")).toBe(
      "2097152\n",
    );
    expect(sh(there, "echo third > a.bin; git commit -qam third; git cat-file -p HEAD:a.bin")).toStartWith("version ");
    sh(there, "git push -q origin main");
    expect(sh(remote, "find lfs/objects -type f | wc -l")).toBe("3\n");
  });

  test("a file that git-crypt guards is never committed as plain text, and the rest can be committed", async () => {
    const t = task(
      { ".gitattributes": "vault/* filter=git-crypt diff=git-crypt\n", "vault/a": "sesame\n", code: "1" },
      `git init -qb main; git-crypt init; ${COMMIT_ALL}`,
    );
    const { there, notes } = await arrive(t);
    expect(notes).toMatch(/lacks the git filter git-crypt.*vault\/a/);
    await t.step("git status; echo 2 > code; git add -A; git commit -qm code; echo sesame2 | tee vault/a vault/b");
    for (const path of ["vault/a", "vault/b"]) expect(() => sh(there, `git add ${path}`)).toThrow();
    expect(sh(there, "git cat-file --batch-all-objects --batch | grep -ac sesame || true")).toBe("0\n");
    await t.move({ dir: t.origin, conflicts: "take" });
    expect(sh(t.origin, "git status --porcelain; git log -1 --format=%s")).toBe(" M vault/a\n?? vault/b\ncode\n");
  });

  test.each([
    ["a local autocrlf", "git config core.autocrlf true; printf 'a\\r\\n' > a", {}, {}],
    ["the user's autocrlf", "printf 'a\\r\\n' > a", { ".gitconfig": "[core]\nautocrlf = yes" }, {}],
    ["the target's autocrlf", "printf 'a\\r\\n' > a", {}, { ".gitconfig": "[core]\nautocrlf = input" }],
    ["the user's attributes", "printf 'a\\r\\n' > a", { ".config/git/attributes": "* text=auto" }, {}],
    ["local attributes", "echo '* text' > .git/info/attributes; printf 'a\\r\\n' > a", {}, {}],
    ["a disk with no modes", "git config core.filemode false; touch a; chmod +x a", {}, {}],
  ])("%s rewrites no untouched file", async (_, setUp, here, there) => {
    const t = task({});
    const [laptop, desk] = [fill(t.laptop.home.userHome, here), fill(t.desk.home.userHome, there)];
    sh(t.origin, `export HOME=${laptop}; git init -qb main; ${setUp}; ${COMMIT_ALL}`);
    const arrived = await arrive(t);
    expect(sh(arrived.there, `export HOME=${desk}; git add --renormalize .; git status --porcelain`)).toBe("");
  });

  test.each(["blob:none", "tree:0"])(
    "a partial and sparse clone with %s moves, and fetches what it lacks",
    async (filter) => {
      const remote = folder({ a: "old", "in/b": "b", "out/c": "c" });
      sh(remote, `${COMMIT_ALL}; echo new > a; git commit -qam new; git config uploadpack.allowFilter true`);
      const t = task(
        {},
        `git clone -q --sparse --filter=${filter} file://${remote} .; git sparse-checkout set in; git commit -q --allow-empty -m own`,
      );
      const { there } = await arrive(t);
      expect(sh(there, `${WHOLE}; git sparse-checkout list`)).toBe(sh(t.origin, `${WHOLE}; git sparse-checkout list`));
      await t.step("git show HEAD~2:a > in/b; git commit -qam back");
      await t.move({ dir: t.origin, conflicts: "take" });
      expect(sh(t.origin, "git fsck --no-dangling; git show HEAD:in/b; git status --porcelain")).toBe("old");
    },
  );
});

test("what the task pushed, stashed, popped and flagged there comes home, and no setting of that computer's does", async () => {
  const t = task({ a: "a\n", b: "b\n" }, `${COMMIT_ALL}; ${published()}; echo 1 >> a; git stash -qm old`);
  fill(t.laptop.home.userHome, { ".gitconfig": "[user]\nname = Me\nemail = me@example.com" });
  fill(t.desk.home.userHome, { ".gitconfig": "[core]\nautocrlf = input" });
  const config = read(t.origin, ".git/config");
  const there = await t.move();
  expect(sh(there, "git config user.name")).toBe("Me\n");
  await t.step(
    "git checkout -qb fix; git stash pop; git commit -qam fix; git push -qu origin fix; echo 2 >> a; git stash -qm new",
  );
  await t.move();
  const state = WHOLE.replace("for-each-ref", "for-each-ref refs/heads refs/remotes");
  expect(sh(t.origin, state)).toBe(sh(there, state));
  expect(read(t.origin, ".git/config")).toBe(`${config}[branch "fix"]\n\tremote = origin\n\tmerge = refs/heads/fix\n`);
  await t.move();
  await t.step("git update-index --assume-unchanged b");
  await t.move();
  expect(sh(t.origin, "git ls-files -v b")).toBe("h b\n");
});

test("no credential, program or stashed secret arrives", async () => {
  const t = task(
    { a: "a" },
    `${COMMIT_ALL}; git remote add origin https://me:sesame@example.com/a.git; git remote add odd 'ext::sh -c sesame'
     for key in core.sshCommand core.hooksPath alias.x credential.helper remote.origin.uploadpack http.extraHeader filter.x.clean; do git config $key sesame; done
     echo sesame > .env; git stash -qum env`,
  );
  const { there, leftBehind } = await t.arrive();
  expect(sh(there, "git remote -v; git stash list")).toBe(
    "origin\thttps://example.com/a.git (fetch)\norigin\thttps://example.com/a.git (push)\n",
  );
  expect(leftBehind.join()).toMatch(/stash "On main: env".*remote odd/);
  const search = `grep -rl sesame ${t.desk.home.root} || git cat-file --batch-all-objects --batch | grep -a sesame || true`;
  expect(sh(there, search)).toBe("");
});

test("the target applies its own list to a sender's settings, and adds no remote on a worker's word", async () => {
  const settings = {
    "core.fsmonitor": ["x"],
    "remote.a.url": ["ext::x"],
    "submodule.s.update": ["!x"],
    "pull.ff": ["only"],
  };
  const sides = { mine: {}, base: undefined, refused: [], isNewTree: true, isTrusted: true, lacksObjects: false };
  const changes = settingChanges({ ...sides, theirs: { refs: {}, settings } as never });
  expect(changes.map(({ key }) => key)).toEqual(["pull.ff"]);

  const t = task({ a: "a" }, `${COMMIT_ALL}; git remote add origin https://example.com/a`);
  await t.move();
  await t.step("git remote add more https://example.com/b; git remote set-url origin https://example.com/c");
  t.trust.maySteer = false;
  await t.move();
  expect(sh(t.origin, "git remote; git remote get-url origin")).toBe("origin\nhttps://example.com/a\n");
});

test.each([
  ["https://token@example.com/a.git?key=1", "https://example.com/a.git"],
  ["ssh://git:pw@example.com:22/a", "ssh://git@example.com:22/a"],
  ["git@example.com:a/b.git", "git@example.com:a/b.git"],
  ["../up", "/work/up"],
  ["https://me:p/w@example.com/a", undefined],
  ["ssh://-oProxyCommand=x/a", undefined],
  ["s3://bucket/a", undefined],
])("the address %s travels as %s", (address, portable) => {
  expect(portableAddress(address, "/work/app")).toBe(portable);
});

test("a worker cannot point a push at a folder among its files, nor have git run git-lfs", async () => {
  const t = task({ a: "1" }, COMMIT_ALL);
  await t.move();
  await t.step(
    "git lfs install --local; git lfs track '*.bin'; git config branch.main.pushremote tools/bare; echo 2 > b",
  );
  t.trust.maySteer = false;
  await t.move();
  expect(read(t.origin, ".git/config")).not.toMatch(/pushremote|git-lfs/);
  expect([read(t.origin, "b"), sh(t.origin, "git branch --show-current; find .git -name pre-push")]).toEqual([
    "2\n",
    "main\n",
  ]);
});

test("a submodule's new commits come home, and commits on both sides are a conflict of its own", async () => {
  const inner = folder({ i: "i" });
  sh(inner, COMMIT_ALL);
  const t = task(
    {},
    `git init -qb main; git -c protocol.file.allow=always submodule -q add ${inner} lib; git commit -qm first`,
  );
  const there = await t.move();
  await t.step("cd lib; echo task > i; git commit -qam task; cd ..; git commit -qam bump");
  await t.move();
  expect(sh(t.origin, `${GIT_STATE}; git submodule status`)).toBe(sh(there, `${GIT_STATE}; git submodule status`));
  await t.move();
  for (const side of [there, t.origin]) sh(side, `git -C lib commit -q --allow-empty -m ${side}`);
  expect(await (await t.offer()).stage()).toMatchObject({ conflicts: ["lib/.git"] });
  expect(existsSync(join(t.origin, ".git/modules/lib"))).toBe(true);
});

test("Windows, which has no sync program, is asked for none", () => {
  expect([syncCommand("/a", "win32"), syncCommand("/a", "linux")]).toEqual([undefined, ["sync", "-f", "/a"]]);
});
