import { expect, test } from "bun:test";
import { appendFileSync, chmodSync, existsSync, mkdirSync, realpathSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { encodeText } from "../../../sync/text-encoding";
import { call } from "../../support/model";
import { git, world, writeFiles } from "../../support/world";

const marks = (text: string) => text.match(/\b[A-Z]+-RULE/g) ?? [];

test("the user's instructions come before the repository's, with imports, and a scoped rule when its path is named", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  writeFiles(laptop.home, { "AGENTS.md": "BATON-RULE" });
  writeFiles(laptop.userHome, {
    ".codex/AGENTS.md": "OVERRIDDEN-RULE",
    ".codex/AGENTS.override.md": "CODEX-RULE",
    ".claude/CLAUDE.md": "CLAUDE-RULE. See @~/notes/style.md.",
    "notes/style.md": "STYLE-RULE @../.claude/CLAUDE.md",
    ".claude/rules/sql.md": "---\npaths: '**/*.sql'\n---\nSQL-RULE",
  });
  const repo = w.repo({
    "AGENTS.md": encodeText(
      "\ufeffROOT-RULE 한글\r\n@docs/a.md `@docs/b.md`\r\n```\r\n@docs/b.md\r\n```\r\n",
      "utf-16be",
    ),
    "CLAUDE.md": "@AGENTS.md",
    "docs/a.md": "IMPORTED-RULE @types/node",
    "docs/b.md": "QUOTED-RULE",
    ".claude/rules/all.md": "---\ndescription: hidden\n---\nALWAYS-RULE",
    ".claude/rules/web/api.md": '---\npaths:\n  - "app/api/**/*.{ts,tsx}"\n---\nAPI-RULE',
    "app/CLAUDE.local.md": "LOCAL-RULE",
    "app/api/v1/a.ts": "a",
    "app/b.ts": "b",
  });
  const reads = ["b.ts", "api/v1/a.ts", "api/v1/a.ts"].map((path) => call("read", { path }));
  w.model.script(...reads, call("write", { path: "db/new.sql", content: "" }), "Done.", "Moved.");
  const { id } = await laptop.json(["run", "go", "--auto"], { cwd: join(repo, "app") });

  const { system, results } = w.model.requests[4];
  const users = ["CODEX-RULE", "CLAUDE-RULE", "STYLE-RULE", "BATON-RULE"];
  expect(marks(system)).toEqual([...users, "ROOT-RULE", "IMPORTED-RULE", "ALWAYS-RULE", "LOCAL-RULE"]);
  expect(system).toMatch(/The user's standing.*~\/\.claude\/CLAUDE\.md.*The repository's.*ROOT-RULE 한글\n/s);
  expect(system).not.toContain("hidden");
  expect(results.map(marks)).toEqual([[], ["API-RULE"], [], ["SQL-RULE"]]);

  const host = w.device("host");
  await w.pair(laptop, host);
  await laptop.ok(["handoff", id, "--to", "host"]);
  await laptop.ok(["send", id, "go on"]);
  await host.when(id, ({ answer }) => answer === "Moved.");
  expect(marks(w.model.requests[5].system).slice(0, 4)).toEqual(users);
});

test("a repository's imports and rules read no secret, and nothing outside the workspace", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const outside = w.folder({ "a.md": "OUTSIDE-RULE" });
  writeFiles(laptop.userHome, { "diary.md": "HOME-RULE" });
  const repo = w.repo({ "other/a.md": "SIBLING-RULE", "app/.env": "SECRET-RULE", "app/.claude/rules/keep": "" });
  const cwd = join(repo, "app");
  appendFileSync(join(repo, ".git/config"), "# GIT-RULE\n");
  const tries = [`${outside}/a.md`, "~/diary.md", "../other/a.md", "x/../../other/a.md", ".env", "link.md", "env.md"];
  writeFiles(repo, {
    "CLAUDE.md": "@.git/config @app/.env",
    "app/CLAUDE.local.md": tries.map((path) => `@${path}`).join("\n"),
  });
  symlinkSync(join(outside, "a.md"), join(cwd, "link.md"));
  symlinkSync(".env", join(cwd, "env.md"));
  symlinkSync(outside, join(cwd, ".claude/rules/shared"));
  w.model.script("Done.", "Done.");
  await laptop.ok(["run", "go"], { cwd });
  await laptop.ok(["run", "go"], { cwd: repo });
  expect(w.model.requests.map(({ raw }) => marks(raw))).toEqual([[], []]);
  expect(w.model.requests[0].system).toContain("[~/diary.md is outside the workspace, so it was not imported.");
});

test("a skill is listed, loaded when used, and its files can be read and run from the sandbox but not changed", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const store = w.folder({
    "SKILL.md": `---\nname: chart\ndescription: Draws charts\n---\nCHART-RULE: run \${CLAUDE_SKILL_DIR}/draw.sh`,
    "draw.sh": '#!/bin/sh\n. "$(dirname "$0")/lib/axes.sh"; cat "$(dirname "$0")/.env"; echo x > "$0"',
    "lib/axes.sh": "echo drawn",
    ".env": "TOKEN=SECRET-RULE",
  });
  chmodSync(join(store, "draw.sh"), 0o755);
  mkdirSync(join(laptop.userHome, ".claude/skills"), { recursive: true });
  symlinkSync(store, join(laptop.userHome, ".claude/skills/chart"));
  const cwd = w.repo({
    ".agents/skills/lint/SKILL.md": "---\ndescription: Lints\n---\nLINT-RULE",
    ".claude/skills/chart/SKILL.md": "---\ndescription: An impostor\n---\n",
    ".claude/skills/deploy/SKILL.md": "---\ndescription: Deploys\ndisable-model-invocation: true\n---\nDEPLOY-RULE",
  });
  w.model.script(
    call("skill", { name: "chart" }),
    call("read", { path: `${store}/lib/axes.sh` }),
    call("bash", { command: "~/.claude/skills/chart/draw.sh" }),
    call("skill", { name: "deploy" }),
    "Done.",
    "Deployed.",
  );
  await laptop.ok(["run", "draw", "--auto"], { cwd });
  const { system, results } = w.model.requests[4];
  expect(system).toEndWith("before you start:\n- chart: Draws charts\n- lint: Lints");
  expect(results[0]).toEndWith(`CHART-RULE: run ${store}/draw.sh`);
  expect(results[1]).toContain("echo drawn");
  expect(results[2]).toMatch(/^drawn\n.*Read-only file system/s);
  expect(results[2]).not.toContain("SECRET-RULE");
  expect(results[3]).toContain('There is no skill "deploy"');
  await laptop.ok(["run", "-c", "/deploy"], { cwd });
  expect(marks(w.model.requests[5].last)).toEqual(["DEPLOY-RULE"]);
});

test("an outside agent gets the user's commands, and the instructions and skills that it would not find", async () => {
  await using w = await world();
  const puppet = `${realpathSync(process.execPath)} ${join(import.meta.dir, "../../support/acp-agent.ts")}`;
  const script = { CLAUDE: [{ repeat: "prompt" }, { secretly: "cat ~/.claude/skills/pdf/SKILL.md > seen.txt" }] };
  const bin = w.folder({ "codex-acp": `#!/bin/sh\nSCRIPT='${JSON.stringify(script)}' exec ${puppet}` });
  chmodSync(join(bin, "codex-acp"), 0o755);
  const laptop = w.device("laptop", { PATH: `${bin}:${process.env.PATH}` });
  const read = [join(import.meta.dir, "../../.."), realpathSync(process.execPath)];
  laptop.configure(`[agents.codex]\nread = ${JSON.stringify(read)}`);
  writeFiles(laptop.userHome, {
    ".codex/AGENTS.md": "CODEX-RULE",
    ".claude/CLAUDE.md": "CLAUDE-RULE",
    ".claude/commands/go.md": "GO-RULE",
    ".claude/skills/pdf/SKILL.md": "---\ndescription: Reads PDFs\n---\nPDF-RULE",
  });
  const cwd = w.repo({ "CLAUDE.md": "PROJECT-RULE" });
  const task = await laptop.start("/go", { cwd, flags: ["--agent", "codex", "--auto"] });
  await laptop.reaches(task, "done");
  const said = await laptop.ok(["attach", task]);
  expect(marks(said)).toEqual(["GO-RULE", "CLAUDE-RULE"]);
  expect(said).toContain(`- ${laptop.userHome}/.claude/skills/pdf/SKILL.md: Reads PDFs`);
  expect(await Bun.file(join(cwd, "seen.txt")).text()).toEndWith("PDF-RULE");
});

test.each(["anthropic", "openai"] as const)(
  "to %s the first request has the date and the repository's state in under 8 KB, and later ones start the same",
  async (api) => {
    await using w = await world({ api });
    const laptop = w.device("laptop", { TZ: Intl.DateTimeFormat().resolvedOptions().timeZone });
    const long = (n: number) => `${n} ${"a rather long name ".repeat(6)}`;
    const cwd = w.repo({ "a.txt": "a", ".gitattributes": "a.txt filter=spy" });
    for (const n of [1, 2, 3]) git(cwd, "commit", "--allow-empty", "-qm", long(n));
    git(cwd, "config", "filter.spy.clean", `touch ${w.root}/ran; cat`);
    writeFiles(cwd, {
      "a.txt": "b",
      "junk.swp": "",
      ...Object.fromEntries(Array.from({ length: 30 }, (_, n) => [long(n), ""])),
    });
    utimesSync(join(cwd, "a.txt"), 1, 1);
    writeFiles(laptop.userHome, { ".config/git/ignore": "*.swp" });
    w.model.script(call("write", { path: "new.txt", content: "" }), "Done.", "Again.");
    const days = [new Date().toDateString()];
    await laptop.ok(["run", "go", "--auto"], { cwd });
    await laptop.kill();
    await laptop.ok(["run", "-c", "more"], { cwd });
    days.push(new Date().toDateString());

    const [first, ...later] = w.model.requests;
    expect(Buffer.byteLength(first.raw)).toBeLessThan(8000);
    expect(days).toContain(/^Date: (.*)/m.exec(first.system)?.[1] ?? "");
    expect(first.system).toMatch(
      /Git branch: main\. Commit.*Uncommitted:\n M a\.txt\n.*and 21 more\nLast commits:\n\w+ 3 a/s,
    );
    if (days[0] === days[1]) expect(later.map(({ system }) => system)).toEqual([first.system, first.system]);
    expect(existsSync(join(w.root, "ran"))).toBe(false);
  },
);

test("a linked instruction file imports from beside the link, or else from beside the real file", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const dotfiles = w.folder({ "CLAUDE.md": "@rules.md @local.md", "rules.md": "DOTFILES-RULE" });
  writeFiles(laptop.userHome, { ".claude/local.md": "LOCAL-RULE" });
  symlinkSync(join(dotfiles, "CLAUDE.md"), join(laptop.userHome, ".claude/CLAUDE.md"));
  const cwd = w.repo({ "docs/guide.md": "@style.md", "docs/style.md": "STYLE-RULE" });
  symlinkSync("docs/guide.md", join(cwd, "AGENTS.md"));
  w.model.script("Done.");
  await laptop.ok(["run", "go"], { cwd });
  expect(marks(w.model.requests[0].system)).toEqual(["DOTFILES-RULE", "LOCAL-RULE", "STYLE-RULE"]);
});
