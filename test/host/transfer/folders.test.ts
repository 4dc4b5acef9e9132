/** Which folder a task lands in when the target has a clone, is on another branch, or has renamed the project. */
import { expect, test } from "bun:test";
import { join } from "node:path";
import { GIT_STATE, read, tasksIn } from "../../support/mover";
import { COMMIT_ALL, folders, picture, sh } from "../../support/tree";

const folder = folders();
const task = tasksIn(folder);

/** The desk has an older clone in ~/src/app, with an edit, a branch and a stash of its own. */
function withClone(setUp: string) {
  const t = task({ a: "a\n" }, `head -c 2M /dev/urandom > large; head -c 500K /dev/urandom > small; ${COMMIT_ALL}`);
  const clone = join(t.desk.home.userHome, "src/app");
  sh(
    t.origin,
    `git clone -q . ${clone}; git remote add origin git@example.com:me/app.git; echo newer > a; git commit -qam newer; ${setUp}`,
  );
  sh(
    clone,
    "git remote set-url origin https://example.com/me/app; git branch own; echo 1 > a; git stash -q; echo mine > a",
  );
  const untouched = () => `${picture(clone)}${sh(clone, GIT_STATE)}`;
  return { t, clone, untouched, before: untouched() };
}

test("a clone on the target is found and gets a worktree, only the difference travels, and nothing of its own comes back", async () => {
  const { t, clone, untouched, before } = withClone(
    "git checkout -qb fix; echo dirty >> a; git config core.autocrlf input",
  );
  expect(await t.cost(t.move)).toBeLessThan(10_000);
  const there = t.workspace();
  expect(sh(clone, "git worktree list")).toContain(there);
  expect([picture(there), sh(there, GIT_STATE)]).toEqual([picture(t.origin), sh(t.origin, GIT_STATE)]);
  expect([there, clone].map((top) => sh(top, "git config core.autocrlf || true"))).toEqual(["input\n", ""]);
  expect(untouched()).toBe(before);

  const main = sh(t.origin, "git rev-parse main");
  await t.step("git commit -qam task");
  sh(clone, "git commit -qam meanwhile");
  await t.move();
  expect(sh(t.origin, "git log -1 --format=%s; git branch; git stash list; git rev-parse main")).toBe(
    `task\n* fix\n  main\n${main}`,
  );
});

test("a clone that has the task's branch checked out only lends its objects", async () => {
  const { t, clone, untouched, before } = withClone("true");
  expect(await t.cost(t.move)).toBeLessThan(10_000);
  expect(untouched()).toBe(before);
  sh("/", `rm -rf ${clone}`);
  expect(sh(t.workspace(), GIT_STATE)).toBe(sh(t.origin, GIT_STATE));
});

test("a takeover uses the clone too, and a worker is given none", async () => {
  const [own, workers] = [withClone("git checkout -qb fix"), withClone("git checkout -qb fix")];
  workers.t.trust.maySteer = false;
  const folders = [(await own.t.rescue()).there, await workers.t.move()];
  expect(folders.map((there) => sh(there, "git worktree list | wc -l"))).toEqual(["2\n", "1\n"]);
});

test("the files that the history has are not sent a second time", async () => {
  const t = task({}, `head -c 2M /dev/urandom > large; head -c 500K /dev/urandom > small; ${COMMIT_ALL}`);
  expect(await t.cost(t.move)).toBeLessThan(2.7e6);
});

test.each([
  ["committed on another branch", "git checkout -qb other; echo user | tee a new; git add -A; git commit -qm user"],
  ["is on no branch", "git checkout -q --detach; echo user > a; git commit -qam user"],
])("when the user has meanwhile %s, the task comes home beside that work", async (_, user) => {
  const t = task({ a: "a\n", b: "b\n" }, COMMIT_ALL);
  const there = await t.move();
  await t.step("echo task > a; git commit -qam task; echo dirty > b");
  sh(t.origin, user);
  const before = `${picture(t.origin)}${sh(t.origin, GIT_STATE)}`;
  const { there: home, notes } = await t.arrive();
  expect(notes).toContain(`worktree of ${t.origin}`);
  expect(`${picture(t.origin)}${sh(t.origin, GIT_STATE)}`).toBe(before);
  expect(sh(t.origin, "git log --format=%s main")).toBe("task\nfirst\n");
  expect([picture(home), sh(home, GIT_STATE)]).toEqual([picture(there), sh(there, GIT_STATE)]);
  await t.undo();
  expect(read(home, "b")).toBe("b\n");
});

test("a commit on another branch is no conflict once the user is back, and one on the task's branch still is", async () => {
  const t = task({ a: "a\n" }, COMMIT_ALL);
  await t.move();
  await t.step("git commit -q --allow-empty -m task");
  sh(t.origin, "git checkout -qb other; echo user > a; git commit -qam user; git checkout -q main");
  expect(await t.move()).toBe(t.origin);
  await t.move();
  await t.step("git commit -q --allow-empty -m more");
  sh(t.origin, "git commit -q --allow-empty -m mine; git checkout -q other");
  expect(await (await t.offer()).stage()).toMatchObject({ conflicts: [".git"] });
  const home = await t.move({ conflicts: "keep" });
  expect([home, t.origin].map((top) => sh(top, "git log -1 --format=%s; git log -1 --format=%s main"))).toEqual([
    "more\nmine\n",
    "user\nmine\n",
  ]);
});

test.each([
  ["is found again", false],
  ["can be named", true],
])("a project folder that was renamed %s, with the changes made there", async (_, isNamed) => {
  const t = task({ a: "a", b: "b" }, `${COMMIT_ALL}; echo uncommitted > a`);
  await t.move();
  await t.step("echo task > a; git commit -qam task");
  const renamed = isNamed ? join(folder(), "1/2/3/4/5") : `${t.origin}-renamed`;
  sh("/", `mkdir -p ${renamed}; mv -T ${t.origin} ${renamed}; printf user > ${renamed}/b`);
  expect(await t.move(isNamed ? { dir: renamed } : {})).toBe(renamed);
  expect(sh(renamed, "git log -1 --format=%s; cat a b")).toBe("task\ntask\nuser");
});
