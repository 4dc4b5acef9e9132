/** `baton mcp`: checks the configured MCP servers, or imports a project's. */
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { Refusal } from "../../sync/refusal";
import { homeOf } from "../host/home/home";
import { checkServers } from "../host/mcp/check";
import { mcpFileOf, readMcpFile } from "../host/mcp/settings";
import { oneLine, plain, visible } from "../task/plain";
import { type Output, paint, report, table } from "./print";

const PROJECT_FILE = ".mcp.json";

export async function listServers(options: Output): Promise<void> {
  const servers = await checkServers(process.env, process.cwd());
  const blocks = servers.map(({ name, ok, provider = "", fault = "", tools, prompts = [] }) => {
    const rows = [
      ...tools,
      ...prompts.map((prompt) => ({ ...prompt, name: `/${prompt.name} ${prompt.takes ?? ""}` })),
    ].map(({ name, description }) => [`  ${visible(name)}`, paint("dim", plain(oneLine(description, 70)))]);
    const mark = ok ? paint("green", "ok") : paint("red", "fix");
    return `${mark} ${paint("bold", plain(name))}  ${plain(provider)}\n${ok ? table(rows) : `  ${plain(fault)}`}`;
  });
  if (servers.length === 0)
    blocks.push(`No MCP server is set up. Put your "mcpServers" JSON in ${mcpFileOf(homeOf(process.env))}`);
  if (existsSync(PROJECT_FILE))
    blocks.push(`baton starts nothing that this folder's ${PROJECT_FILE} names. If you trust it: baton mcp import`);
  report(options, servers, () => blocks.join("\n\n"));
  if (!servers.every(({ ok }) => ok)) process.exitCode = 1;
}

/** A copy, so that no later change to a repository's file starts anything. */
export function importServers(file = PROJECT_FILE, options: Output): void {
  const theirs = readMcpFile(file);
  if (!theirs) throw new Refusal(`There is no file ${file}. Name one that holds "mcpServers": baton mcp import FILE`);
  const path = mcpFileOf(homeOf(process.env));
  const { servers, mcpServers, ...rest } = readMcpFile(path) ?? {};
  const held = { ...servers, ...mcpServers };
  // A project's servers are written to run in that project.
  const defaults = /(^|\/)\.mcp\.json$/.test(file) ? { cwd: dirname(resolve(file)) } : {};
  const added = Object.entries({ ...theirs.servers, ...theirs.mcpServers }).map(([name, entry]): [string, unknown] => [
    name,
    typeof entry === "object" && entry && "command" in entry ? { ...defaults, ...entry } : entry,
  ]);
  const clash = added.find(([name, entry]) => Object.hasOwn(held, name) && !Bun.deepEquals(held[name], entry));
  if (clash) throw new Refusal(`${path} already has another server called ${clash[0]}. Rename or remove one of them.`);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const merged = { ...rest, mcpServers: { ...held, ...Object.fromEntries(added) } };
  writeFileSync(path, `${JSON.stringify(merged, null, 2)}\n`, { mode: 0o600 });
  const names = added.map(([name]) => name);
  report(
    options,
    { file: path, servers: names },
    () => `Added ${visible(names.join(", "))} to ${path}. Try them with: baton mcp`,
  );
}
