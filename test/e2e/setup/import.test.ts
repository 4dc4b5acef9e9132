import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { openTerminal } from "../../support/terminal";
import { world, writeFiles } from "../../support/world";

const TOKEN = "f00dfeed0123456789abcdef0123";
const json = JSON.stringify;

test("baton setup says what it found, and imports servers and allow-lists no wider than they were", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo({
    "CLAUDE.md": "Rules.",
    ".mcp.json": json({ mcpServers: { theirs: { command: "/nowhere/theirs" } } }),
    ".claude/settings.json": json({ permissions: { allow: ["Bash"] } }),
  });
  const other = w.folder();
  writeFiles(cwd, { ".claude/settings.local.json": json({ permissions: { allow: ["Edit", "Bash(npm test:*)"] } }) });
  writeFiles(laptop.userHome, {
    ".claude/skills/pdf/SKILL.md": "Reads PDFs.",
    ".claude/settings.json": json({
      permissions: {
        allow: ["WebFetch(domain:docs.rs)", "Read(~/notes/**)", "mcp__db", "mcp__gh__list", "mcp__wiki"],
        deny: ["mcp__wiki__delete"],
      },
      hooks: { SessionStart: [] },
    }),
    ".claude.json": json({
      mcpServers: { gh: { command: "/nowhere/gh", args: ["--token", TOKEN] } },
      projects: {
        [cwd]: { mcpServers: { db: { command: "/nowhere/a" } } },
        [other]: { mcpServers: { db: { command: "/nowhere/b" } } },
        "/gone": { mcpServers: { old: { command: "/nowhere/old" } } },
      },
    }),
    ".codex/config.toml": `[mcp_servers.wiki]\r\nurl = "${w.model.url}/mcp"\r\nbearer_token_env_var = "WIKI"\r\ntool_timeout_sec = 90\r\n[mcp_servers.off]\r\ncommand = "x"\r\nenabled = false\r\n`,
  });
  laptop.configure('# mine\nallow = [\n  "sign", # for commits\n]\n');

  const said = await laptop.ok(["setup", "--import"], { cwd });
  expect(said).toMatch(/Instructions +CLAUDE\.md\n +Skills +pdf\n/);
  expect(said).toMatch(
    /does not run these hooks: SessionStart.*no grant like mcp__gh__list, mcp__wiki.*deny and ask rules/s,
  );
  expect(said).not.toContain(TOKEN);
  expect(existsSync(join(laptop.home, "mcp.json"))).toBe(false);

  await laptop.ok(["setup", "--import", "--yes"], { cwd });
  const read = (name: string) => readFileSync(join(laptop.home, name), "utf8");
  expect(JSON.parse(read("mcp.json")).mcpServers).toEqual({
    gh: { command: "/nowhere/gh", args: ["--token", TOKEN] },
    wiki: { url: `${w.model.url}/mcp`, headers: { Authorization: `Bearer \${WIKI}` }, timeout: 90_000 },
    db: { command: "/nowhere/a", folders: [cwd] },
    [`db-${other.split("/").at(-1)}`]: { command: "/nowhere/b", folders: [other] },
  });
  expect(read("config.toml")).toMatch(/# mine.*# for commits/s);
  expect(parse(read("config.toml"))).toEqual({
    allow: ["network:docs.rs", "read:~/notes", "mcp:db", "sign"],
    folders: { [cwd]: { allow: ["edit"] } },
  });
  const servers = async (cwd: string) =>
    JSON.parse((await laptop.run(["mcp", "--json"], { cwd })).stdout).map(({ name }) => name);
  expect([await servers(cwd), await servers(w.folder())]).toEqual([
    ["gh", "wiki", "db"],
    ["gh", "wiki"],
  ]);

  // What is left came with the repository, or is wider than its rules, and takes a yes of its own.
  await using terminal = openTerminal(laptop, cwd, ["setup", "--import"]);
  for (const [shown, answer] of [
    [/run\n +It may have come with the repository\.\nImport/, "n"],
    [/allows only Bash\(npm test:\*\)[^?]*Import/, "n"],
    [/theirs: \/nowhere\/theirs[^?]*Import/, "y"],
  ] as const) {
    await terminal.shows(shown);
    terminal.enter(answer);
  }
  expect(await terminal.child.exited).toBe(0);
  expect(await servers(cwd)).toContain("theirs");
  expect(parse(read("config.toml")).folders).toEqual({ [cwd]: { allow: ["edit"] } });
});
