import { afterAll, describe, expect, test } from "bun:test";
import { symlinkSync, truncateSync, utimesSync } from "node:fs";
import * as fc from "fast-check";
import type { Reach, Shell } from "../../src/host/shell/shell";
import { bashTool } from "../../src/host/tools/bash";
import { BOUNDARIES, type Boundary, CAUTIONS, type Need } from "../../src/task/boundary";
import { isSecretPath, runsLater } from "../../src/task/policy/paths";
import { GRANT_IDLE_MS, judge } from "../../src/task/policy/policy";
import { effectsOf } from "../../src/task/shell/script";
import { Refusal } from "../../sync/refusal";
import { COMMANDS } from "../support/commands";
import { MAIN_CALL, stateOf, trustOf, userHome } from "../support/policy";

const { home, workspace, context, write, remove } = userHome({
  "project/README.md": "# Project\n",
  "project/Makefile": "all:\n",
  "project/package.json": "{}",
  "project/run.sh": "echo one\n",
  "project/src/main.py": "print(1)\n",
  "project/.env": "TOKEN=the-value-of-the-token\n",
  "project/.git/config": "",
  "notes/todo.txt": "milk\n",
  "state/device.json": "{}",
});
symlinkSync("../notes", `${workspace}/notes-link`);
symlinkSync("../state", `${workspace}/state-link`);
symlinkSync(".env", `${workspace}/env-link`);
afterAll(remove);

type Trusting = Parameters<typeof stateOf>[0];
const servers: Shell["servers"] = { own: async () => [], foreign: async () => [] };
type Extra = { network?: boolean; host?: boolean };

/** The shell notes the reach that it is given and runs nothing, since these commands are not fit to be run. */
async function planned(command: string, trust?: Trusting, extra: Extra = {}, sandbox: string | null = "sandbox") {
  let reach: Reach | undefined;
  const run: Shell["run"] = async (_, given) => {
    reach = given;
    return { exit: 0 };
  };
  const plan = await bashTool(context, { sandbox, run, servers } as Shell).plan(
    { command, ...extra },
    stateOf(trust),
    MAIN_CALL,
  );
  await plan.execute({ signal: new AbortController().signal, output: async () => {} });
  return { ...plan, reach };
}

const needs = (...args: Parameters<typeof planned>): Promise<string> =>
  planned(...args).then(
    ({ need }) => {
      // Which hosts and logins it needs is tested in test/host/sandbox/network.test.ts.
      const boundaries = need.boundaries.map((one) => one.replace(/^(network|login):.*/, "network"));
      return [...new Set(boundaries), ...need.cautions].join(" ").replaceAll(home, "~");
    },
    (error) => (error instanceof Refusal ? "refused" : Promise.reject(error)),
  );

for (const [expected, commands] of Object.entries(COMMANDS)) {
  describe(expected, () => {
    for (const command of commands) test(command, async () => expect(await needs(command)).toBe(expected));
  });
}

describe("a command's reach", () => {
  const offline = { sandbox: true, write: false, network: false, open: [] };

  test("one that only reads cannot write, has no network even under a grant, and may be repeated", async () => {
    expect(await planned("git diff", { allow: ["run", "network"] })).toMatchObject({ reach: offline, check: "repeat" });
  });

  test("one that may change something is never repeated unasked", async () => {
    expect((await planned("npm test")).check).toBeUndefined();
    expect((await planned("curl example.com")).check).toBeUndefined();
  });

  test("the network is there when it is asked for or granted, and not once the grant has lapsed", async () => {
    const online = { ...offline, write: true, network: true };
    expect((await planned("./run.sh", {}, { network: true })).reach).toEqual(online);
    expect((await planned("./run.sh", { allow: ["network"] })).reach).toEqual(online);
    expect(await needs("./run.sh", { allow: ["network"], activeAt: Date.now() - GRANT_IDLE_MS })).toBe("run");
    expect((await planned("curl example.com")).reach).toMatchObject({ ...offline, proxy: { hosts: ["example.com"] } });
  });

  test("an approval opens the files that were named, for writing only if they are written", async () => {
    const { reach, action } = await planned("cat .env notes-link/todo.txt > ~/copy.txt");
    const open = [
      { path: `${home}/copy.txt`, write: true },
      { path: `${workspace}/.env`, write: false },
      { path: `${home}/notes/todo.txt`, write: false },
    ];
    expect(reach).toEqual({ ...offline, write: true, open });
    expect(action.target).toContain(`${home}/notes/todo.txt`);
  });

  test("naming the home does not make it writable", async () => {
    expect((await planned("cd ~ && ./tool")).reach).toMatchObject({
      open: expect.arrayContaining([{ path: home, write: false }]),
    });
  });

  test("the values in an opened secret file are masked", async () => {
    await planned("cat .env");
    expect(context.masker.text("the-value-of-the-token")).toBe("[masked secret]");
  });

  test("a granted folder can be read, but not changed", async () => {
    const allow: Boundary[] = [`read:${home}/notes`];
    expect(await needs("cat ~/notes/todo.txt", { allow })).toBe("read read:~/notes");
    expect(await needs("rm ~/notes/todo.txt", { allow })).toBe("run outside");
  });

  test("a forbidden folder cannot be opened, even by way of its parent", async () => {
    const forbid: Boundary[] = [`read:${home}/notes`];
    const { need } = await planned("grep -r milk ~", { forbid });
    expect(judge(trustOf({ forbid }), need, Date.now()).is).toBe("forbidden");
  });

  test("with no sandbox, or when it is asked for, every command is host and keeps its cautions", async () => {
    expect(await planned("ls", {}, {}, null)).toMatchObject({
      need: { boundaries: ["host"] },
      reach: { sandbox: false },
    });
    expect(await needs("git push", {}, { host: true })).toBe("host publish");
    expect(await needs("baton ls", {}, { host: true })).toBe("refused");
  });

  test("an empty command, or one with a NUL, is refused", async () => {
    expect([await needs(" \n"), await needs("echo a\0b")]).toEqual(["refused", "refused"]);
  });

  test("nesting and growth without end are cut off", async () => {
    expect(await needs(`${"eval ".repeat(50)}ls`)).toBe("run unclear");
    expect(await needs(`${"env ".repeat(50)}ls`)).toBe("run unclear");
    expect(await needs(`echo ${"$(".repeat(5000)}ls${")".repeat(5000)}`)).toBe("run unclear");
    expect(await needs(`x=ab; ${"x=$x$x; ".repeat(60)} echo $x ${"{a,b}".repeat(60)}`)).toBe("read");
  });
});

describe("what an approval is bound to", () => {
  const inputs = async (command: string) => (await planned(command)).inputs;

  test.each([
    ["./run.sh > out.txt", ["run.sh"]],
    ["cd src && python3 main.py ../README.md", ["src/main.py", "README.md"]],
    ["(cd src); bash run.sh", ["run.sh"]],
    ["python3 -m src.main", ["src/main.py"]],
    ["npm test", ["package.json"]],
    ["make all", ["Makefile"]],
    ["make -C src", ["src/Makefile"]],
    ["tool --input=README.md < src/main.py", ["src/main.py", "README.md"]],
    ["tool src/*.py", ["src/main.py"]],
    ["echo README.md", []],
  ])("%s", async (command, paths) => {
    expect((await inputs(command)).map(({ path }) => path)).toEqual(paths);
  });

  test("a script that appears or changes has a new version, and one that is only touched does not", async () => {
    expect(await inputs("sh new.sh")).toEqual([{ path: "new.sh", hash: null }]);
    write("project/new.sh", "echo one\n");
    const first = await inputs("sh new.sh");
    expect(first).toMatchObject([{ text: "echo one\n" }]);
    utimesSync(`${workspace}/new.sh`, 1, 1);
    expect(await inputs("sh new.sh")).toEqual(first);
    write("project/new.sh", "echo two\n");
    expect((await inputs("sh new.sh"))[0]?.hash).not.toBe(first[0]?.hash);
  });

  test("a huge file is not read, yet a change to it shows", async () => {
    write("project/src/huge.bin", "");
    truncateSync(`${workspace}/src/huge.bin`, 2 ** 36);
    const before = await inputs("tool src/huge.bin");
    truncateSync(`${workspace}/src/huge.bin`, 2 ** 36 + 1);
    expect(await inputs("tool src/huge.bin")).not.toEqual(before);
  });

  test("the text of a secret or of a file outside is not kept", async () => {
    expect((await inputs("cat .env ~/notes/todo.txt")).map(({ text }) => text)).toEqual([undefined, undefined]);
  });
});

test("secret files and files that run later are known by their paths", () => {
  const secret = [".env", "a/.env.local", "a/.ENV", "/h/.ssh/config", "tls/server.key"];
  expect([...secret, ".env.example", "src/env.ts", ".env/bin/python", "id_rsa.pub"].filter(isSecretPath)).toEqual(
    secret,
  );
  const later = [
    ".git/hooks/pre-commit",
    "a/.git/config",
    "a/.git",
    "/h/.zshrc",
    ".claude/settings.json",
    "a/opencode.json",
  ];
  expect(
    [...later, ".git/index", ".gitignore", "src/hooks/use.ts", "/r/.claude/worktrees/a/b.ts"].filter(runsLater),
  ).toEqual(later);
});

describe("properties", () => {
  const seeded = { seed: 20270102, numRuns: 400 };
  const wellFormed = Object.entries(COMMANDS).flatMap(([kind, commands]) =>
    /unclear|refused/.test(kind) ? [] : commands,
  );
  const command = fc.constantFrom(...wellFormed);
  const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;
  const wrapped = fc.constantFrom<(text: string) => string>(
    (text) => `(\n${text}\n)`,
    (text) => `echo "$(\n${text}\n)"`,
    (text) => `bash -c ${quoted(text)}`,
    (text) => `timeout 9 env a=1 sh -c ${quoted(text)}`,
    (text) => `(if true; then\n${text}\nfi)`,
    (text) => `cat <(\n${text}\n)`,
  );
  const limit = fc.constantFrom(...BOUNDARIES, ...CAUTIONS);
  const boundary = fc.constantFrom<Boundary>(...BOUNDARIES, "mcp:db", "read:/data");
  const trust = fc.record({
    safe: fc.boolean(),
    readOnly: fc.boolean(),
    forbid: fc.array(limit, { maxLength: 2 }),
    allow: fc.array(boundary, { maxLength: 6 }),
  });
  const need = fc.record({
    boundaries: fc.array(boundary, { minLength: 1, maxLength: 2 }),
    cautions: fc.subarray([...CAUTIONS], { maxLength: 2 }),
    command: fc.boolean(),
  }) as fc.Arbitrary<Need>;

  test("the strictest part wins, however the parts are joined and wrapped", () =>
    fc.assert(
      fc.asyncProperty(
        command,
        wrapped,
        fc.constantFrom(";", "&&", "||", "|", "\n"),
        command,
        wrapped,
        async (a, wrapA, joint, b, wrapB) => {
          const whole = (await needs(`${wrapA(a)} ${joint} ${wrapB(b)}`)).split(" ");
          const covered = ["read", ...whole, ...(whole.includes("host") ? ["run", "network"] : [])];
          // To ask each time is stricter than to ask for a folder.
          const parts = `${await needs(a)} ${await needs(b)}`.split(" ");
          if (whole.includes("outside")) covered.push(...parts.filter((part) => part.startsWith("read:")));
          expect(covered).toEqual(expect.arrayContaining(parts));
        },
      ),
      seeded,
    ));

  test("any text at all can be classified", () => {
    const piece = fc.constantFrom(
      ..."ls rm git find sh -c eval cd curl -exec $x $( ) ` ' \" { } , ; | & < > << \\ ~ * = [ ] \n é".split(" "),
      " ",
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 25 }), fc.constantFrom("", " "), (pieces, gap) => {
        expect(effectsOf(pieces.join(gap), "/w", { HOME: "/h" }).effectKinds).toBeInstanceOf(Set);
      }),
      { ...seeded, numRuns: 5000 },
    );
  });

  test("no grant or mode raises the ceiling", () =>
    fc.assert(
      fc.property(trust, need, (given, wanted) => {
        const full = wanted.boundaries.some((one) => one === "host" || one === "desktop");
        const isBanned =
          [...wanted.boundaries, ...wanted.cautions].some((one) => given.forbid.some((ban) => ban === one)) ||
          (wanted.command && given.forbid.includes("run")) ||
          (full && given.forbid.includes("network")) ||
          (given.readOnly && (full || wanted.boundaries.includes("edit")));
        fc.pre(isBanned);
        expect(judge(trustOf(given), wanted, Date.now()).is).toBe("forbidden");
      }),
      seeded,
    ));

  test("a command that may run never reaches past the ceiling", () =>
    fc.assert(
      fc.asyncProperty(
        command,
        trust,
        fc.record({ network: fc.boolean(), host: fc.boolean() }),
        async (text, given, extra) => {
          const { need, reach } = await planned(text, given, extra);
          fc.pre(judge(trustOf(given), need, Date.now()).is !== "forbidden");
          const writes = !reach?.sandbox || reach.write || reach.open.some(({ write }) => write);
          expect(writes && (given.readOnly || given.forbid.includes("edit"))).toBe(false);
          expect(
            (!reach?.sandbox || reach.network || !!reach.proxy?.hosts.length) && given.forbid.includes("network"),
          ).toBe(false);
        },
      ),
      seeded,
    ));

  test("in safe mode every command and every effect asks, and nothing can be granted", () =>
    fc.assert(
      fc.property(trust, need, (given, wanted) => {
        fc.pre(wanted.command || wanted.boundaries.some((one) => one !== "read"));
        const verdict = judge(trustOf({ ...given, safe: true }), wanted, Date.now());
        expect(verdict.is === "forbidden" || (verdict.is === "ask" && !verdict.grantable)).toBe(true);
      }),
      seeded,
    ));

  test("a caution asks whatever has been granted", () =>
    fc.assert(
      fc.property(fc.array(boundary), need, (allow, wanted) => {
        fc.pre(wanted.cautions.length > 0);
        expect(judge(trustOf({ allow }), wanted, Date.now())).toMatchObject({ is: "ask", grantable: false });
      }),
      seeded,
    ));
});
