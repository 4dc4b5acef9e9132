/** Other agents' MCP servers as entries of baton's mcp.json. */
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { Home } from "../home/home";
import { mcpFileOf, readMcpFile } from "../mcp/settings";
import { type Source, type Table, tableOf, wordsOf } from "./sources";

export interface Server {
  name: string;
  entry: Table;
}

const reference = (variable: unknown): string => `\${${variable}}`;
/** Codex leaves out what names a variable that is unset. */
const optionalReference = (variable: unknown): string => reference(`${variable}:-`);
const unlessEmpty = (table: Table) => (Object.keys(table).length > 0 ? table : undefined);

function fromCodex(theirs: Table): Table {
  const { command, args, cwd, url, bearer_token_env_var: token, tool_timeout_sec: seconds, scopes } = theirs;
  const passed = (Array.isArray(theirs.env_vars) ? theirs.env_vars : []).map((one) => tableOf(one).name ?? one);
  const named = Object.entries(tableOf(theirs.env_http_headers));
  const entry = {
    ...{ command, args, cwd, url },
    env: unlessEmpty({
      ...Object.fromEntries(passed.map((name) => [name, optionalReference(name)])),
      ...tableOf(theirs.env),
    }),
    headers: unlessEmpty({
      ...tableOf(theirs.http_headers),
      ...Object.fromEntries(named.map(([header, name]) => [header, optionalReference(name)])),
      ...(token ? { Authorization: `Bearer ${reference(token)}` } : {}),
    }),
    oauth: scopes && { scopes },
    timeout: typeof seconds === "number" ? Math.min(Math.max(seconds, 1), 3600) * 1000 : undefined,
    includeTools: theirs.enabled_tools,
    excludeTools: theirs.disabled_tools,
  };
  return tableOf(JSON.parse(JSON.stringify(entry)));
}

/** One that is switched off there is left out. A project's is written to run in that project. */
export function serversOf({ of, values, folder }: Source): Server[] {
  const off = wordsOf(values.disabledMcpServers);
  return Object.entries(tableOf(of === "codex" ? values.mcp_servers : values.mcpServers)).flatMap(([name, value]) => {
    const theirs = tableOf(value);
    if (theirs.enabled === false || off.includes(name) || !(theirs.command || theirs.url)) return [];
    const { folders: _, ...entry } = of === "codex" ? fromCodex(theirs) : theirs;
    return { name, entry: folder ? { ...entry, folders: [folder] } : entry };
  });
}

const lineOf = ({ command, args, url }: Table): string => [command ?? url, ...wordsOf(args)].join(" ");

/** What it runs or connects to, and the names of what it is given, whose values may be keys. */
export function describeServer({ name, entry }: Server): string {
  const given = [entry.env, entry.headers].flatMap((table) =>
    Object.entries(tableOf(table)).map(([key, value]) =>
      [key, ...(String(value).match(/\$\{[^}]*\}/g) ?? [])].join("="),
    ),
  );
  return `${name}: ${lineOf(entry)}${given.length > 0 ? ` (with ${given.join(", ")})` : ""}`;
}

export function heldServers(home: Home): Table {
  const { servers, mcpServers } = readMcpFile(mcpFileOf(home)) ?? {};
  return { ...servers, ...mcpServers };
}

/** Claude Code and Codex write the same server in slightly different ways. */
function isSame(a: Table, b: Table): boolean {
  const essence = (entry: Table) => [lineOf(entry), tableOf(entry.env), tableOf(entry.headers), entry.cwd];
  return Bun.deepEquals(essence(a), essence(b));
}

/** The name that it has in `held`, or would get. Another server of its name makes that longer. */
export function placeFor(held: Table, { name, entry }: Server): { name: string; isThere: boolean } {
  const [folder] = wordsOf(entry.folders);
  for (let tries = 0; ; tries++) {
    const suffix = tries === 1 && folder ? basename(folder).replace(/[^\w-]/g, "_") : tries + 1;
    const tried = tries === 0 ? name : `${name}-${suffix}`;
    if (!Object.hasOwn(held, tried)) return { name: tried, isThere: false };
    const { folders } = tableOf(held[tried]);
    if (isSame(tableOf(held[tried]), entry))
      return { name: tried, isThere: !folders || (!!folder && wordsOf(folders).includes(folder)) };
  }
}

/** Returns the names that they got. */
export function addServers(home: Home, added: Server[]): string[] {
  const path = mcpFileOf(home);
  const { servers, mcpServers, ...rest } = readMcpFile(path) ?? {};
  const held = { ...servers, ...mcpServers };
  const names = added.map((server) => {
    const { name, isThere } = placeFor(held, server);
    const earlier = tableOf(held[name]);
    const folders = server.entry.folders && [...wordsOf(earlier.folders), ...wordsOf(server.entry.folders)];
    if (!isThere) held[name] = { ...server.entry, ...earlier, folders };
    return name;
  });
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, `${JSON.stringify({ ...rest, mcpServers: held }, null, 2)}\n`, { mode: 0o600, flush: true });
  return names;
}
