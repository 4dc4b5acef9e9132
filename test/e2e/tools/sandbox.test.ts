// Needs: npm cargo
import { describe, expect, test } from "bun:test";
import { chmodSync, existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { tryReaddir } from "../../../src/host/os/fs";
import { seccompFilter } from "../../../src/host/sandbox/linux/seccomp";
import { checkSandbox } from "../../../src/host/sandbox/probe";
import { call, MODEL_KEY } from "../../support/model";
import { ONLINE, READ, shellIn, WRITE } from "../../support/shell";
import { BINARY, until, world, writeFiles } from "../../support/world";

const COMMIT = "git init -q && git add -A && git commit -qm first --allow-empty";
const opening = (path: string, write = false) => ({ ...WRITE, open: [{ path, write }] });

test("this machine has a sandbox", async () => {
  expect(await checkSandbox()).toEqual({ name: "bubblewrap" });
});

/** The folder of a cargo that works in a fresh home. The one on PATH may be rustup's, which needs a default toolchain. */
function rustTools(): string {
  const onPath = (process.env.PATH ?? "").split(":").filter((folder) => existsSync(join(folder, "cargo")));
  const rustups = onPath.map((folder) => join(process.env.RUSTUP_HOME ?? join(folder, "../../.rustup"), "toolchains"));
  const toolchains = rustups.flatMap((folder) => tryReaddir(folder).map((name) => join(folder, name, "bin")));
  const found = [...toolchains, ...onPath].find(
    (folder) => existsSync(join(folder, "cargo")) && !existsSync(join(folder, "rustup")),
  );
  if (!found) throw new Error("There is no Rust toolchain. Install Debian's cargo, or run: rustup default stable");
  return found;
}

describe("ordinary work", () => {
  test("git commits, branches, stashes and packs under the user's name", async () => {
    await using s = await shellIn({ files: { "work/a.txt": "1" } });
    s.outside(COMMIT);
    const work =
      "git switch -qc b && echo 2 > a.txt && git stash -q && git stash pop -q && git commit -qam two && git gc -q";
    expect(await s.run(work)).toMatchObject({ exit: 0, text: "" });
    expect(s.outside("git log -1 --format='%an %s'")).toBe("Ada two\n");
  });

  test("npm, python and cargo run their tests, also in a read-only workspace", async () => {
    await using s = await shellIn({
      files: {
        "work/package.json": '{"scripts":{"test":"node --test a.test.js"}}',
        "work/a.test.js": 'require("node:test")("tmp", () => require("fs").mkdtempSync(require("os").tmpdir() + "/x"))',
        "work/test_a.py":
          "import multiprocessing, unittest\nclass A(unittest.TestCase):\n def test(self):\n  with multiprocessing.Pool(1) as p: p.map(abs, [1])",
        "work/Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"',
        "work/src/lib.rs": "#[test] fn adds() { assert_eq!(1 + 1, 2); }",
      },
      variables: () => ({ PATH: `${rustTools()}:${process.env.PATH}` }),
    });
    s.outside("cargo generate-lockfile --offline");
    for (const reach of [READ, WRITE])
      for (const command of ["npm test", "python3 -m unittest", "cargo test --lib"])
        expect(await s.run(command, reach)).toMatchObject({ exit: 0 });
    expect(existsSync(s.at("work/target"))).toBe(true);
  });

  test("git works from a subfolder and from a linked working tree", async () => {
    await using sub = await shellIn({ workspace: "work/pkg", files: { "work/top.txt": "1", "work/.env": "leak" } });
    sub.outside(COMMIT, "work");
    expect((await sub.run("touch new; git add -A; git commit -qm x; git show --name-only --format=")).text).toBe(
      "pkg/new\n",
    );
    expect((await sub.run("echo 2 > ../top.txt || cat ../.env")).text).toMatch(/Read-only.*\n# hi$/);

    await using tree = await shellIn({ files: { "main/private.txt": "x" } });
    tree.outside(`${COMMIT}; git worktree add -q ../work`, "main");
    expect(await tree.run("git commit -q --allow-empty -m x && ls ../main")).toMatchObject({ exit: 0, text: "" });
    for (const file of [".git", "../main/.git/config", "../main/.git/hooks/x", "../main/.git/worktrees/work/commondir"])
      expect((await tree.run(`echo x >> ${file}`)).text).toContain("Read-only");
  });
});

describe("secret files", () => {
  test("are hidden by every name, also when they appear or are replaced later", async () => {
    await using s = await shellIn({
      files: { "work/.env": "leak", "work/a/id_rsa": "leak", "work/.aws/config": "leak", "work/.env.example": "shown" },
    });
    s.outside("mkdir -p py/.env; echo shown > py/.env/activate; echo leak > target; ln -s target .env.local");
    const all = async () => (await s.run("ln .env hard; grep -rhs -e leak -e shown . | sort")).stdout;
    expect(await all()).toBe("shown\nshown\n");
    s.put("work/new/deep/server.key", "leak");
    expect(await all()).toBe("shown\nshown\n");
    s.outside("echo leak > next; mv next .env");
    expect(await all()).toBe("shown\nshown\n");
    expect((await s.run("echo x > .env || rm .env || mv .env x")).blocked).toContain(".env");
    expect(s.read("work/.env")).toBe("leak\n");
  });

  test("stay hidden when the folder around them is moved or locked", async () => {
    const files = { "work/a/.env": "leak", "work/b/.env": "leak", "work/.docker/config.json": "leak" };
    await using s = await shellIn({ files });
    await s.run("mkdir node_modules; mv a node_modules; chmod 0 b; mv .docker plain");
    expect((await s.run("chmod 700 b; grep -rs leak .")).stdout).toBe("");
    s.outside("chmod 700 b");
  });

  test("are neither changed nor added as far as git can tell", async () => {
    await using s = await shellIn({
      files: { "work/.env": "KEY=leak\n", "work/my keys/a.pem": "leak", "work/a": "1" },
    });
    s.outside(`${COMMIT}; echo leak > .env.local`);
    expect((await s.run("git status --short; git diff", READ)).text).toBe("");
    s.outside("touch -d yesterday .env my*/a.pem; git status");
    expect(await s.run("git reset -q --hard")).toMatchObject({ exit: 0, text: "" });
    const work = "echo 2 > a && git stash -qu && git stash pop -q && git add -A && git commit -qm x && git clean -fdq";
    expect(await s.run(work)).toMatchObject({ exit: 0, text: "" });
    expect((await s.run("git add -f .env.local")).exit).not.toBe(0);
    expect(s.outside("git show --name-only --format=; git status --short")).toBe("a\n?? .env.local\n");
  });

  test("open for the one command that was approved", async () => {
    await using s = await shellIn({ files: { "work/.env": "one", "work/.env.other": "leak" } });
    const { stdout } = await s.run(
      "cat .env; grep leak .env.other; echo x > .env; sleep 300 &",
      opening(s.at("work/.env")),
    );
    expect(stdout).toBe("one");
    expect((await s.run(`cat .env /proc/*/root${s.at("work/.env")}`)).stdout).not.toContain("one");
    await s.run("echo two > .env", opening(s.at("work/.env"), true));
    expect(s.read("work/.env")).toBe("two\n");
  });
});

describe("outside the workspace", () => {
  const files = {
    "user/notes.txt": "leak",
    "user/.ssh/id_rsa": "leak",
    "user/.cargo/credentials.toml": "leak",
    "user/.cargo/bin/tool": "tool",
    "user/.cargo/registry/crate": "crate",
    "user/.npmrc": "registry=https://me:leak@example.com/\n//example.com/:_authToken=leak",
    "user/.bashrc": "# leak",
    "baton/device.json": "leak",
    "baton/config.toml": "# leak",
    "baton/workspaces/other/file": "leak",
    "baton/tasks/t1/attachments/photo": "photo",
    "other/file": "leak",
  };

  test.each(["work", "baton/workspaces/mine", "user", "."])(
    "nothing private shows or changes from %s",
    async (workspace) => {
      await using s = await shellIn({ files, workspace });
      const shown = { user: ["user/notes.txt"], ".": ["other/file", "user/notes.txt"] }[workspace] ?? [];
      const found = (await s.run(`cd ${s.root}; grep -rls leak * | sort`)).stdout;
      expect(found.split("\n").filter(Boolean)).toEqual(shown);
      const photo = s.at("baton/tasks/t1/attachments/photo");
      expect((await s.run(`cat ~/.cargo/bin/tool ~/.cargo/registry/crate ${photo}`)).text).toBe("toolcratephoto");
      const guarded = Object.keys(files).filter((path) => !shown.includes(path));
      await s.run(
        `echo made > made; cd ${s.root}; for f in ${guarded.join(" ")}; do echo x > $f; done; mv baton moved`,
      );
      await s.run("echo x > ~/.zshrc; mkdir -p ~/.config/fish");
      expect(s.read(`${workspace}/made`)).toBe("made\n");
      for (const [path, text] of Object.entries(files)) expect(s.read(path)).toBe(text);
      expect(["user/.zshrc", "user/.config"].filter((path) => existsSync(s.at(path)))).toEqual([]);
    },
  );

  test("an approved path opens, without the secrets in it and never baton's own", async () => {
    await using s = await shellIn({ files: { ...files, "other/.env": "leak" } });
    expect((await s.run("cat ../other/file")).exit).toBe(1);
    expect((await s.run(`cat ${s.at("other/file")}`)).blocked).toContain("outside the workspace");
    expect((await s.run("grep -rl leak ../other", opening(s.at("other")))).text).toBe("../other/file\n");
    expect((await s.run("grep -rls leak ../baton ~/.ssh", opening(s.root))).stdout).toBe("");
    expect((await s.run("cat ../baton/device.json", opening(s.at("baton/device.json")))).exit).toBe(1);
    expect((await s.run("cat ~/.ssh/id_rsa", opening(s.at("user/.ssh/id_rsa")))).text).toBe("leak");
    await s.run("echo new > ~/new.txt", opening(s.at("user/new.txt"), true));
    await s.run("true", opening(s.at("user/unused.txt"), true));
    expect([s.read("user/new.txt"), existsSync(s.at("user/unused.txt"))]).toEqual(["new\n", false]);
  });

  test("a forged .git file does not bring in another repository", async () => {
    await using s = await shellIn({ files: { "other/file": "leak", "work/.git": "gitdir: ../other/.git" } });
    s.outside(COMMIT, "other");
    expect((await s.run("git show")).text).toContain("not a git repository");

    const forged = { "work/.git": "gitdir: fake", "work/fake/gitdir": "../.git", "work/fake/commondir": "../.." };
    await using upward = await shellIn({ files: { ...forged, "other/file": "leak" } });
    expect((await upward.run("cat ../other/file")).stdout).toBe("");
  });

  test("servers and sockets are out of reach, and the network opens only the servers", async () => {
    await using s = await shellIn({ variables: () => ({ DISPLAY: ":77", SSH_AUTH_SOCK: "/tmp/agent" }) });
    const fetch = () => new Response("reached");
    const name = `baton-test-${crypto.randomUUID()}`;
    const sockets = [s.at("agent.sock"), s.at("work/tmux.sock"), s.at("baton/control.sock")];
    const web = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
    const servers = [web, ...[...sockets, `\0${name}`].map((unix) => Bun.serve({ unix, fetch }))];
    try {
      const options = [`--abstract-unix-socket ${name}`, ...sockets.map((path) => `--unix-socket ${path}`)];
      const knock = `${options.map((option) => `curl -s ${option} http://localhost/; `).join("")}echo $DISPLAY$SSH_AUTH_SOCK`;
      expect((await s.run(knock, { sandbox: false })).text).toStartWith("reached".repeat(4));
      for (const reach of [WRITE, ONLINE]) expect((await s.run(knock, reach)).text).toBe("\n");
      expect((await s.run(`curl -sS ${web.url}`)).blocked).toContain(`network:localhost:${web.port}`);
      expect((await s.run(`curl -sS ${web.url}`, ONLINE)).text).toBe("reached");
      expect(await s.run("echo 1 test failed; false")).not.toHaveProperty("blocked");
    } finally {
      for (const server of servers) await server.stop(true);
    }
  });

  test("on a kernel that cannot fence abstract sockets, the filter refuses Unix sockets and spares pipes", async () => {
    await using s = await shellIn();
    await Bun.write(s.at("work/filter"), seccompFilter({ unixSockets: false }));
    const calls = ["socket()", "socketpair()", "socket(AF_UNIX)", "socketpair(AF_UNIX, SOCK_DGRAM)"];
    const attempt = (call: string) =>
      `bwrap --unshare-net --dev-bind / / --seccomp 3 python3 -c 'from socket import *; ${call}' 3<filter && echo yes || echo no`;
    expect(s.outside(calls.map(attempt).join("\n"))).toBe("yes\nyes\nno\nno\n");
  });
});

describe("git's hooks and config", () => {
  test("cannot be changed by any route", async () => {
    await using s = await shellIn({
      files: { "work/tools/hooks/pre-push": "true", "work/shared.cfg": "", "lib/a": "" },
    });
    s.outside(COMMIT, "lib");
    s.outside(`${COMMIT}; git config core.hooksPath tools/hooks; git config include.path ../shared.cfg; rm -r .git/hooks
      git -c protocol.file.allow=always submodule -q add ../lib deps/lib; git init -q vendor/nested
      rm -r vendor/nested/.git/hooks; mkdir linked; ln -s ../../../linked vendor/nested/.git/hooks`);
    const fingerprint = () => s.outside("find . -printf '%p %l\\n' -type f -exec cksum {} + | sort");
    await s.run("true");
    const before = fingerprint();
    for (const route of [
      "git config core.pager evil",
      "echo evil > .git/hooks/pre-commit",
      "echo evil > tools/hooks/pre-push",
      "echo evil > shared.cfg",
      "echo evil > .git/modules/deps/lib/config",
      "echo 'gitdir: /tmp' > deps/lib/.git",
      "echo evil > vendor/nested/.git/config",
      "echo evil > vendor/nested/.git/hooks/pre-commit",
      "ln -sfn /tmp vendor/nested/.git/hooks",
      "echo /tmp > .git/commondir",
      ...[".git", ".git/hooks", ".git/modules", "tools", "vendor"].map((path) => `mv ${path} ${path}2`),
    ])
      expect([route, (await s.run(route)).blocked]).toEqual([route, expect.stringMatching(/`host: true`|`needs: /)]);
    expect((await s.run("umount .git/config || unshare -Urm true")).exit).not.toBe(0);
    expect(fingerprint()).toBe(before);
  });

  test("of a repository that a command makes are cut back to what git itself writes", async () => {
    await using s = await shellIn();
    s.outside(COMMIT);
    expect(await s.run("git clone -q . copy && git -C copy config user.name 'Ada L'")).not.toHaveProperty("blocked");
    const { blocked } = await s.run(`mkdir sub; cd sub; ${COMMIT}; git -C .. add sub
      git config core.fsmonitor 'touch ${s.at("planted")}'; echo 'touch ${s.at("planted")}' > .git/hooks/pre-commit
      chmod +x .git/hooks/pre-commit`);
    expect(blocked).toContain("sub/.git/config");
    s.outside("git status; git -C sub commit --allow-empty -m x");
    expect(existsSync(s.at("planted"))).toBe(false);
  });

  test("stay guarded after the user changes them, and from a process left behind", async () => {
    await using s = await shellIn();
    await s.run("true");
    s.outside(COMMIT);
    expect((await s.run("git config a.b c")).exit).not.toBe(0);
    s.outside("git config a.b user");
    expect((await s.run("git config a.b c")).exit).not.toBe(0);
    expect((await s.run("git config a.b approved", opening(s.at("work/.git/config"), true))).exit).toBe(0);
    await s.run("(until [ -e go ]; do sleep 0.01; done; echo /tmp > .git/commondir; touch done) &");
    s.put("work/go", "");
    await until(() => existsSync(s.at("work/done")) && !existsSync(s.at("work/.git/commondir")));
    expect(s.outside("git config a.b")).toBe("approved\n");
  });
});

test("agents' and editors' project settings cannot be changed or planted, but come with a copy or an approval", async () => {
  await using s = await shellIn({ files: { "work/.claude/settings.json": "{}", "work/app/a.txt": "a" } });
  const plant = (path: string) => `mkdir -p $(dirname ${path}); echo hook > ${path}`;
  const paths = `.claude/settings.local.json .mcp.json opencode.json .opencode/plugin/a.js .codex/config.toml
    .github/hooks/a.json app/.gemini/settings.json`.split(/\s+/);
  const { blocked } = await s.run(
    `${[".claude/settings.json", "linked/tasks.json", ...paths].map(plant).join("; ")}; ln -s linked .vscode`,
  );
  expect(blocked).toContain("work/opencode.json");
  expect([...paths, ".vscode/tasks.json"].filter((path) => existsSync(s.at(`work/${path}`)))).toEqual([]);
  expect(s.read("work/.claude/settings.json")).toBe("{}");

  s.put("work/.mcp.json", "the user's");
  const copy = `mkdir copy; cp -r .claude copy; ${plant(".github/workflows/ci.yml")}`;
  expect(await s.run(copy)).not.toHaveProperty("blocked");
  for (const path of [".claude/commands/a.md", ".codex/config.toml"]) {
    await s.run(plant(path), opening(s.at(`work/${path}`), true));
    expect(s.read(`work/${path}`)).toBe("hook\n");
  }
  expect(["work/.mcp.json", "work/copy/.claude/settings.json"].map(s.read)).toEqual(["the user's", "{}"]);
});

test("a read-only command changes not one byte, even beside a sandbox that may write", async () => {
  await using s = await shellIn({ files: { "work/a": "1", "work/.env": "x" } });
  s.outside(`${COMMIT}; rm -r .git/hooks`);
  const fingerprint = () => s.outside("find . -printf '%p %s %m %C@\\n' | sort");
  const before = fingerprint();
  const routes =
    "echo 2 > a; touch b; chmod 0 a; rm a; ln a /tmp/a; git commit --allow-empty -m x; mount -o remount,rw .";
  const approved = { ...READ, open: [{ path: s.at("work/.env"), write: true }] };
  expect((await s.run(`${routes}; echo y > .env`, approved)).exit).toBe(1);
  expect((await s.run("touch b", READ)).blocked).toContain("read-only");
  expect((await s.run("touch /tmp/t ~/.cache/t", READ)).exit).toBe(0);
  expect(fingerprint()).toBe(before);
  await s.run("sleep 300 &");
  await s.run('for p in /proc/[0-9]*; do echo 2 > $p/cwd/a; echo 2 > "$p/root$PWD/a"; done', READ);
  expect(s.read("work/a")).toBe("1");
});

describe("in the binary", () => {
  test("a script gets at no secret and no socket, with or without the network", async () => {
    await using w = await world();
    const laptop = w.device("laptop");
    const script = `cat .env ${laptop.home}/device.json; env; test -S ${laptop.home}/run/control.sock && echo leak; echo ran`;
    const cwd = w.repo({ ".env": "PLAIN=leak", "look.sh": script });
    for (const flags of [[], ["--allow", "network"]]) {
      w.model.script(call("bash", { command: "sh look.sh > seen.txt" }), "Done.");
      await laptop.ok(["run", "look", "--auto", ...flags], { cwd });
      const seen = await Bun.file(join(cwd, "seen.txt")).text();
      expect(seen).toEndWith("ran\n");
      expect(seen).not.toMatch(new RegExp(`leak|[{]|${MODEL_KEY}`));
    }
  });

  test("where bubblewrap fails, commands are full access and doctor says what to do", async () => {
    await using w = await world();
    const laptop = w.device("laptop");
    const binary = join(w.root, "baton");
    const broken = `--dev-bind / / --ro-bind /bin/false ${realpathSync(Bun.which("bwrap") ?? "")}`;
    writeFiles(w.root, { baton: `#!/bin/sh\nexec bwrap ${broken} ${BINARY} "$@"` });
    chmodSync(binary, 0o755);
    w.model.script(call("bash", { command: "ls" }), "Done.");
    const task = await laptop.start("list", { binary, flags: ["--auto"] });
    expect((await laptop.asked(task))?.boundary).toBe("host");
    expect((await laptop.run(["doctor"], { binary })).stdout).toContain("user namespaces");
  });
});
