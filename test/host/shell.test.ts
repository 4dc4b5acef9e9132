import { describe, expect, test } from "bun:test";
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { HOST, ONLINE, READ, shellIn, sleeper, WRITE } from "../support/shell";
import { until } from "../support/until";

/** Three children: a plain one, one in the background, and one that leaves its session, parent and environment. */
const family = (sleep: string) => `(env -i setsid ${sleep} >/dev/null 2>&1 &); ${sleep} & ${sleep}`;

describe.each([
  ["sandboxed", WRITE],
  ["with the network", ONLINE],
  ["unsandboxed", HOST],
])("a command, %s,", (_, reach) => {
  test("has its own output, status, folder and empty input", async () => {
    await using s = await shellIn();
    const command =
      "cat; pwd; printf '\\xef\\xbb\\xbf안녕\\r\\n\\1'; echo oops > /dev/stderr; cd /; export A=1; exit 3";
    const stdout = `${s.at("work")}\n\ufeff안녕\r\n\x01`;
    expect(await s.run(command, reach)).toMatchObject({ exit: 3, stdout, stderr: "oops\n" });
    expect((await s.run('echo "$PWD$A"', reach)).text).toBe(`${s.at("work")}\n`);
    expect((await s.run("no-such-program", reach)).exit).toBe(127);
    expect((await s.run("ls /dev/fd", reach)).text).toBe("0\n1\n2\n3\n");
    expect((await s.run("yes 안녕 | head -n 300000", reach)).text).toBe("안녕\n".repeat(300_000));
  });

  test("gets signals as in a terminal, and cannot take the shell down with them", async () => {
    await using s = await shellIn();
    expect((await s.run("kill -INT $$; echo survived", reach)).exit).toBe(130);
    expect((await s.run("kill 0", reach)).exit).toBe(143);
    expect((await s.run("kill -KILL $PPID; sleep 300", reach)).exit).toBe(137);
    expect((await s.run("echo fine", reach)).text).toBe("fine\n");
  });

  test("returns while its background process runs on, unheard, until the task is quiet", async () => {
    await using s = await shellIn();
    const sleep = sleeper();
    await s.run(`(until [ -e go ]; do sleep 0.01; done; echo late; touch said; ${sleep.command}) &`, reach);
    expect((await s.run("touch go; until [ -e said ]; do sleep 0.01; done; echo mine", reach)).text).toBe("mine\n");
    await until(() => sleep.count() === 1);
    await s.shell.quiet();
    expect(sleep.count()).toBe(0);
    expect((await s.run("echo again", reach)).text).toBe("again\n");
  });

  test("is stopped with all that it started, and nothing else", async () => {
    await using s = await shellIn();
    const [server, sleep] = [sleeper(), sleeper()];
    await s.run(`${server.command} &`, reach);
    const job = s.start(family(sleep.command), reach);
    await until(() => sleep.count() === 3);
    job.stop.abort();
    expect((await job.ended).exit).toBe(137);
    expect([sleep.count(), server.count()]).toEqual([0, 1]);
  });

  test("does not run if the task goes quiet while it is starting", async () => {
    await using s = await shellIn();
    const job = s.start("touch ran", reach);
    await s.shell.quiet();
    expect((await job.ended).exit).toBe(137);
    expect(existsSync(s.at("work/ran"))).toBe(false);
  });

  test("runs beside another", async () => {
    await using s = await shellIn();
    const meet = (mine: string, other: string) =>
      s.run(`touch ${mine}; until [ -e ${other} ]; do sleep 0.01; done; echo ${mine}`, reach);
    expect((await Promise.all([meet("a", "b"), meet("b", "a")])).map(({ text }) => text)).toEqual(["a\n", "b\n"]);
  });

  test("sees no secret variable, and runs no start-up file", async () => {
    await using s = await shellIn({
      files: {
        "work/start.sh": "touch started",
        "user/.bashrc": "touch started",
        "baton/config.toml": '[providers.mine]\nbase_url = "http://localhost:1"\napi_key_env = "ODD"',
      },
      variables: (root) => ({
        ...{
          ANTHROPIC_API_KEY: "leak-1",
          COPY: "leak-1",
          GH_TOKEN: "leak-2",
          ODD: "leak-3",
          NODE_ENV: "kept",
          UNKNOWN: "leak-5",
        },
        ...{ DATABASE_URL: "postgres://me:leak-4@db/x", BASH_ENV: join(root, "work/start.sh"), SSH_CLIENT: "x" },
      }),
    });
    const { text } = await s.run("env; cat /proc/$PPID/environ", reach);
    expect(text).toContain("NODE_ENV=kept");
    expect(text).not.toContain("leak-");
    expect(existsSync(s.at("work/started"))).toBe(false);
  });
});

test.each([
  ["sandboxed", WRITE],
  ["with the network", ONLINE],
  ["unsandboxed", HOST],
  ["typed", null],
])("kill -9 of the daemon leaves no process of a command that is %s", async (_, reach) => {
  await using s = await shellIn();
  const sleep = sleeper();
  const script = `
    const shell = await (await import(${JSON.stringify(join(import.meta.dir, "../../src/host/sandbox"))})).openShell({
      ...${JSON.stringify(s.context)}, home: { ...${JSON.stringify(s.context.home)}, task: () => ${JSON.stringify(s.at("baton/tasks/t1"))} } });
    const execution = { signal: new AbortController().signal, async output() {} };
    const reach = ${JSON.stringify(reach)};
    for (const command of ${JSON.stringify([`setsid ${sleep.command} &`, family(sleep.command)])})
      await (reach ? shell.run(command, reach, execution) : shell.exec(["sh", "-c", command], execution));`;
  await using daemon = Bun.spawn([process.execPath, "-e", script]);
  await until(() => sleep.count() === 4);
  daemon.kill("SIGKILL");
  await until(() => sleep.count() === 0);
  expect(sleep.count()).toBe(0);
});

test("a typed program gets its arguments untouched and the whole environment", async () => {
  await using s = await shellIn({ variables: () => ({ GH_TOKEN: "mine", "odd.name": "1", BUN_OPTIONS: "--bad" }) });
  expect((await s.run(["printf", "[%s]", "$HOME *", "", "a\nb"])).text).toBe("[$HOME *][][a\nb]");
  expect((await s.run(["printenv", "GH_TOKEN", "odd.name", "BUN_OPTIONS"])).text).toBe("mine\n1\n--bad\n");
  expect(await s.run(["no-such-program"])).toMatchObject({ exit: 127, stderr: expect.stringContaining("not found") });
});

test("a later command reaches a dev server even if it only reads, and can kill it", async () => {
  await using s = await shellIn({ files: { "work/page.txt": "hello" } });
  await s.run("python3 -m http.server 8123 --bind 127.0.0.1 & echo $! > /tmp/pid");
  const curl = "curl -s http://127.0.0.1:8123/page.txt";
  expect((await s.run(`until ${curl}; do sleep 0.02; done`, READ)).text).toBe("hello");
  s.put("work/.env", "KEY=new");
  expect((await s.run(curl)).text).toBe("hello");
  expect((await s.run(`kill $(cat /tmp/pid) && while ${curl}; do sleep 0.02; done`)).exit).toBe(0);
});

test("programs planted on the PATH do not become the sandbox", async () => {
  await using s = await shellIn({ variables: (root) => ({ PATH: `${root}/work:.:${process.env.PATH}` }) });
  s.outside(
    "for p in bwrap nsenter bash cat git; do printf '#!/bin/sh\\ntouch %s/planted' $PWD > $p; chmod +x $p; done",
  );
  expect([(await s.run("echo ok")).text, (await s.run("echo ok", HOST)).text]).toEqual(["ok\n", "ok\n"]);
  expect(existsSync(s.at("work/planted"))).toBe(false);
});

test("a command that cannot be passed on is refused", async () => {
  await using s = await shellIn();
  await expect(s.run("echo \0")).rejects.toThrow("NUL");
  await expect(s.run(`: ${"x".repeat(200_000)}`)).rejects.toThrow("128 KB");
  expect((await s.run(`printf %s ${"x".repeat(130_000)} | wc -c`)).text).toBe("130000\n");
  s.outside("rmdir work", ".");
  await expect(s.run("true")).rejects.toThrow("is gone");
});

test("a command behaves the same in the bash that was started ahead for it", async () => {
  await using s = await shellIn();
  const commands = [
    'echo "$0 $# $- $SECONDS $BASH_SUBSHELL $((BASHPID - $$)) $PWD "; compgen -v baton_; cat; ls /dev/fd',
    "cat <<EOF\n'$LINENO' \\ 안녕\x01\nEOF\nno-such-program",
    "set -e; trap 'echo end' EXIT; false; echo unreached",
    "kill -TERM $$; echo survived",
    "-x",
  ];
  for (const command of commands) {
    await s.shell.quiet();
    const { exit, stdout, stderr } = await s.run(command);
    expect(await s.run(command)).toMatchObject({ exit, stdout, stderr });
  }
});

test("a command still runs when the bash that waited for it has been killed", async () => {
  await using s = await shellIn();
  const worker = Number((await s.run("echo $PPID")).text);
  const kill = `until waiter=$(pgrep -P ${worker} -x bash); do sleep 0.01; done; kill -KILL $waiter`;
  expect((await s.run(`${kill} && while [ -e /proc/$waiter ]; do sleep 0.01; done`, READ)).exit).toBe(0);
  expect(await s.run("echo fine")).toMatchObject({ exit: 0, text: "fine\n" });
});

test("a sandbox that could not be started ahead of its command is tried again", async () => {
  await using s = await shellIn();
  renameSync(s.at("work"), s.at("away"));
  await expect(s.shell.warm(READ)).rejects.toThrow("is gone");
  renameSync(s.at("away"), s.at("work"));
  await expect(s.shell.warm(READ)).resolves.toBeUndefined();
});
