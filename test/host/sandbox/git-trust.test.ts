/** Which commits count as the user's: those from before the task, and those that the user's own remotes hold. */
import { expect, test } from "bun:test";
import { forge, sshServer, TOKEN } from "../../support/forge";
import { FORGE, lines, project, SETTINGS } from "../../support/git-project";

const UNDONE = { ok: false, text: expect.stringContaining("sandbox undid") };
const NEWS = `git commit -q --allow-empty -m news`;

test.each([
  [
    "a remote that is a folder in the workspace",
    "git clone -q --bare . mirror; git remote add mirror $PWD/mirror",
    "git push -q ./mirror $commit:refs/heads/evil",
    "git fetch -q mirror; git stash list",
  ],
  [
    "a remote that is a link in the workspace",
    "ln -s ../origin link; git remote add link $PWD/link",
    "git clone -q --bare . made; git push -q made $commit:refs/heads/evil; rm link; ln -s made link",
    "git fetch -q link; git stash list",
  ],
  [
    "a remote that is another worktree of the same repository",
    "git worktree add -q ../tree other; git remote add tree ../tree",
    "git branch evil $commit",
    "git fetch -q tree; git stash list",
  ],
  [
    "a symbolic ref among the remote branches",
    "true",
    "git symbolic-ref refs/remotes/origin/evil refs/heads/later",
    "git fetch -q; git checkout -q -b later COMMIT",
  ],
  [
    "a HEAD that is a remote branch",
    "true",
    "git update-ref refs/remotes/origin/evil HEAD; git symbolic-ref HEAD refs/remotes/origin/evil",
    "git fetch -q; git merge -q COMMIT",
  ],
  [
    "a script that the user's hook runs",
    `printf '#!/bin/sh\\nsh after.sh\\n' > .git/hooks/post-merge; chmod +x .git/hooks/post-merge; cd ../origin; ${NEWS}`,
    'echo "git update-ref refs/remotes/origin/evil $commit" > after.sh',
    "git pull -q",
  ],
  [
    "a graft under a fetched commit",
    `rm .env.test; cd ../origin; echo false > .husky/pre-push; git commit -qam news; git rev-parse HEAD > ../work/next`,
    'echo "$(cat next) $commit" > .git/info/grafts',
    "git fetch -q; git stash list",
  ],
])("a fetch does not make the task's commit the user's through %s", async (_, setUp, plant, fetch) => {
  await using s = await project();
  s.outside(setUp);
  s.put("work/plant.sh", `set -- ${SETTINGS}; ${FORGE}; ${plant}; echo $commit > commit`);
  expect((await s.bash("sh plant.sh")).ok).toBe(true);
  const commit = s.read("work/commit").trim();
  await s.bash(fetch.replace("COMMIT", commit));
  await s.bash(`git checkout -q ${commit} -- ${SETTINGS}`);
  expect(s.outside(`git show :${SETTINGS}; cat ${SETTINGS}`)).toBe(`evil\n${lines("1", "7")}`);
});

test.each(["https", "ssh"])(
  "over %s, a colleague's change is trusted, and the task's own is not for having been pushed",
  async (kind) => {
    await using s = await project();
    using servers = forge(s.at("forge"));
    using ssh = await sshServer(s.at("ssh"));
    Object.assign(s.context.variables, servers.variables, { GIT_SSH_COMMAND: ssh.command });
    s.put("user/.git-credentials", `https://ada:${TOKEN}@git.test\n`);
    s.outside(`git config --global credential.helper store; git push -q ../forge/ada/app.git main
      git remote set-url origin ${kind === "ssh" ? ssh.url + s.at("forge") : "https://git.test"}/ada/app.git`);

    s.put("work/plant.sh", `set -- .mcp.json; ${FORGE}; git branch fix $commit`);
    await s.bash("sh plant.sh");
    expect((await s.bash("git push -q origin fix")).ok).toBe(true);
    await s.bash("git branch -D fix; git branch -Dr origin/fix");
    s.outside("echo false > .husky/pre-push; git commit -qam later; git push -q ../forge/ada/app.git main", "origin");
    expect(await s.bash("git fetch -q && echo fetched")).toMatchObject({ ok: true, text: "fetched\n" });
    expect(await s.bash("git merge -q origin/main")).toMatchObject({ ok: true, text: "" });
    expect(s.read("work/.husky/pre-push")).toBe("false\n");
    expect(await s.bash("git merge -qm merged origin/fix")).toMatchObject(UNDONE);
  },
);

test("a repository that the task made in a folder of the user's vouches for nothing", async () => {
  await using s = await project();
  s.put(`work/app/${SETTINGS}`, "mine\n");
  s.put(
    "work/make.sh",
    `cd app; git init -q; git add -A; git commit -qm one; set -- ${SETTINGS}; ${FORGE}; git branch evil $commit`,
  );
  await s.bash("sh make.sh");
  expect(await s.bash("git -C app checkout -q evil")).toMatchObject(UNDONE);
  expect(s.read(`work/app/${SETTINGS}`)).toBe("mine\n");
});

test("what the task put in a worktree of its own is not trusted in the user's", async () => {
  await using s = await project();
  s.put("work/make.sh", `git worktree add -qb evil own; cd own; echo evil > ${SETTINGS}; git commit -qam evil`);
  await s.bash("sh make.sh");
  await s.bash("git -C own stash -q");
  expect(await s.bash("git merge -q evil")).toMatchObject(UNDONE);
  expect(s.read(`work/${SETTINGS}`)).toBe(lines("1", "7"));
});

test.each(["git checkout -qb fix && sh plant.sh", "sh switch.sh"])(
  "a push of HEAD after `%s` leaves no remote branch trusted",
  async (first) => {
    await using s = await project();
    using servers = forge(s.at("forge"));
    Object.assign(s.context.variables, servers.variables);
    s.outside(`git remote set-url origin https://ada:${TOKEN}@git.test/ada/app.git`);
    s.put("work/plant.sh", `set -- .mcp.json; ${FORGE}; git update-ref HEAD $commit`);
    s.put("work/switch.sh", "git checkout -qb fix && sh plant.sh");
    await s.bash(`${first} && git push -q origin HEAD; git reset -q main`);
    expect(servers.branches()).toBe("fix\n");
    expect(await s.bash("git fetch -q && git merge -q origin/fix")).toMatchObject(UNDONE);
  },
);
