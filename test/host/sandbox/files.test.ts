/** A command either does to files what it would do outside, or its result says what was different. */
import { expect, test } from "bun:test";
import { existsSync, readdirSync, utimesSync } from "node:fs";
import { proveSandbox } from "../../../src/host/sandbox";
import { checkSandbox } from "../../../src/host/sandbox/probe";
import { expireStorage, storageOf } from "../../../src/host/sandbox/storage";
import { TaskShell } from "../../../src/host/sandbox/task-shell";
import { trySandbox } from "../../../src/host/sandbox/trial";
import { fileTools } from "../../../src/host/tools/files";
import { MAIN_CALL, stateOf } from "../../support/policy";
import { HOST, shellIn, WRITE } from "../../support/shell";

const onLinux = test.if(process.platform === "linux");
const CERTIFICATE = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n";

test("the sandbox passes its trial, and one that holds nothing in fails it", async () => {
  expect((await proveSandbox({ variables: process.env })).name).not.toBeNull();
  const unconfined = (context: Parameters<Parameters<typeof trySandbox>[1]>[0]) => {
    const shell = new TaskShell(context, checkSandbox);
    const run = shell.run.bind(shell);
    shell.run = (command, _, execution) => run(command, HOST, execution);
    return shell;
  };
  expect(await trySandbox(process.env, unconfined)).toBe("a command read a private file");
});

test.each(["~/Videos", "~/.config/app", "~/.local/share/app", "../beside", "/dev/videos"])(
  "a script cannot move a file to %s, where it would be lost",
  async (folder) => {
    await using s = await shellIn({
      files: { "work/a.mp4": "film", "work/sort.sh": `mkdir -p ${folder} && mv *.mp4 ${folder}/` },
    });
    expect(await s.bash("sh sort.sh 2>&1 | head")).toMatchObject({
      text: expect.stringContaining("allows writing only"),
    });
    expect(s.read("work/a.mp4")).toBe("film");
  },
);

onLinux("what is moved to a temporary folder is on disk, is named, and is kept for temp_days", async () => {
  await using s = await shellIn({ files: { "work/a": "1", "work/b": "2", "work/c": "3" } });
  const { root, tmp, caches, temporary } = storageOf(s.context);
  s.outside("touch -d yesterday a b c");
  const name = crypto.randomUUID();
  for (const [at, [folder, own]] of [...temporary].entries())
    expect((await s.bash(`sh -c 'mv ${"abc"[at]} $0' ${folder}/${name}`)).text).toContain(`is in ${own}`);
  await s.shell.quiet();
  expect((await s.run(`cat /tmp/${name} /var/tmp/${name} /dev/shm/${name}`)).text).toBe("123");
  await s.shell.quiet();
  const after = async (days: number, isAtWork = false) => {
    utimesSync(root, 0, Date.now() / 1000 - days * 86_400);
    await expireStorage(s.context.home, 30, () => isAtWork);
    return [`${tmp}/${name}`, caches].map(existsSync);
  };
  expect([await after(6), await after(31, true), await after(29), await after(31)]).toEqual([
    [true, true],
    [true, true],
    [true, false],
    [false, false],
  ]);
});

onLinux(
  "a package cache shows the user's packages, keeps the task's across turns, and leaves the user's alone",
  async () => {
    await using s = await shellIn({ files: { "user/.cargo/registry/old": "old" } });
    await s.run("echo new > ~/.cargo/registry/new; rm ~/.cargo/registry/old; echo log > ~/.npm/log");
    await s.shell.quiet();
    expect((await s.run("cat ~/.cargo/registry/* ~/.npm/log")).text).toBe("new\nlog\n");
    expect(s.outside("find . -type f -not -name .gitconfig", "user")).toBe("./.cargo/registry/old\n");
  },
);

onLinux("the file tools and commands share one /tmp, and the user's own files there still ask", async () => {
  await using s = await shellIn({ files: { "other/note": "mine" } });
  async function use(name: string, args: object) {
    const plan = await fileTools(s.context)
      .find((tool) => tool.name === name)
      ?.plan(args, stateOf(), MAIN_CALL);
    return {
      ...plan?.need,
      ...(await plan?.execute({ signal: new AbortController().signal, output: async () => {} })),
    };
  }
  const path = `/tmp/${crypto.randomUUID()}`;
  expect(await use("write", { path: `${path}/x.py`, content: `open("${path}/out", "w").write("ran")` })).toMatchObject({
    cautions: [],
    ok: true,
  });
  expect(await s.bash(`python3 ${path}/x.py`)).toMatchObject({ ok: true, asks: false });
  expect(await use("read", { path: `${path}/out` })).toMatchObject({ boundaries: ["read"], text: "1\tran" });
  expect(existsSync(path)).toBe(false);
  await expect(s.bash(`python3 ${path}/x.py`, [], { host: true })).rejects.toThrow(storageOf(s.context).tmp);

  expect(await use("read", { path: s.at("other/note") })).toMatchObject({
    boundaries: [`read:${s.at("other")}`],
    text: "1\tmine",
  });
  await s.run(`ln -s ${s.at("baton")} ${path}/link`);
  await expect(use("list", { path: `${path}/link` })).rejects.toThrow("baton's own");
});

test("certificates and Keynote documents are real, though they are named like keys", async () => {
  const files = { "work/in/public.pem": CERTIFICATE, "work/in/talk.key": "PK\x03\x04slides" };
  await using s = await shellIn({ files });
  expect(await s.bash("cp -r in dist && cat in/public.pem > /dev/null")).toMatchObject({
    ok: true,
    text: "",
    asks: false,
  });
  s.outside("diff -r in dist");
  s.put("work/in/public.pem", `${CERTIFICATE}-----BEGIN PRIVATE KEY-----\nleak`);
  expect((await s.run("cat in/public.pem")).stdout).not.toContain("leak");
});

onLinux("a build that reads a hidden file is told so, and leaves no copy of the blank", async () => {
  const files = {
    "work/in/.env": "COLOUR=green\nAPI_TOKEN=a-long-secret-value\n",
    "work/build.sh": "cat in/.env 2>/dev/null | wc -w > words",
  };
  await using s = await shellIn({ files });
  expect((await s.bash("ls -la in")).text).not.toContain("sandbox");
  expect((await s.bash("sh build.sh")).text).toContain('needs: ["secret:in/.env"]');
  expect((await s.bash("true > other")).text).toBe("");
  expect(await s.bash("cp -r in dist")).toMatchObject({ ok: false, text: expect.stringContaining("removed") });
  expect(readdirSync(s.at("work/dist"))).toEqual([]);

  expect(await s.bash("sh build.sh", [], { needs: ["secret:in/.env"] })).toMatchObject({ text: "", asks: true });
  expect(await s.bash("sh build.sh; cat words in/.env", ["secret:in/.env"])).toMatchObject({
    text: "2\nCOLOUR=green\nAPI_TOKEN=[masked secret]\n",
    asks: false,
  });
  expect((await s.bash("echo A=1 >> in/.env", ["secret:in/.env"])).asks).toBe(true);
});

test("commands get the harmless variables and the named ones, and hear of those that they miss", async () => {
  const secret = {
    PGPASSWORD: "leak-one-1",
    GITHUB_PAT: "leak-two-2",
    BW_SESSION: "leak-three",
    npm_config__authToken: "leak-4",
    ODD: "leak-5",
    YARN_NPM_AUTH_IDENT: "me:leak",
    POETRY_PYPI_TOKEN_WORK: "leak",
    MAVEN_OPTS: "-Dhttps.proxyPassword=leak",
  };
  const variables = () => ({
    ...secret,
    RUST_LOG: "debug",
    PIP_INDEX_URL: "https://me:leak-six@pip.test/",
    OPENAI_API_KEY: "leak-key",
  });
  await using s = await shellIn({ variables, files: { "work/a.sh": "echo $ODD" } });
  for (const host of [false, true]) {
    const { raw } = await s.bash("printenv", [], { host });
    expect(raw).not.toContain("leak");
    expect(raw.split("\n")).toEqual(expect.arrayContaining(["RUST_LOG=debug", "PIP_INDEX_URL=https://pip.test/"]));
  }
  expect((await s.bash("sh a.sh")).text).toContain('needs: ["env:ODD"]');
  const named = await s.bash("echo $ODD $PGPASSWORD $OPENAI_API_KEY", ["env:ODD", "env:PG*", "env:OPENAI_API_KEY"]);
  expect(named.text).toBe("leak-5 [masked secret]\n");
});

test("an added folder is open to scripts, with its secrets hidden and its hooks guarded", async () => {
  await using s = await shellIn({
    files: {
      "lib/a": "1",
      "lib/.env": "leak",
      "work/a.sh": "cat ../lib/.env; echo 2 > ../lib/a; echo x > ../lib/.mcp.json",
    },
  });
  const allow = [`write:${s.at("lib")}` as const];
  expect((await s.bash("sh a.sh", allow)).raw).not.toContain("leak");
  expect([s.read("lib/a"), existsSync(s.at("lib/.mcp.json"))]).toEqual(["2\n", false]);
  expect(await s.bash("grep -r leak ../lib", allow)).toMatchObject({
    raw: expect.not.stringMatching(/^\S+:leak/),
    asks: false,
  });
  expect(await s.bash("mv ../lib/a ../lib/b", allow)).toMatchObject({ ok: true, asks: false });
});

test("the end of a turn waits for a job whose sandbox is still starting", async () => {
  await using s = await shellIn();
  const job = s.start("echo started", { ...WRITE, isJob: true });
  await s.shell.rest();
  expect(await job.ended).toMatchObject({ exit: 0, text: "started\n" });
});
