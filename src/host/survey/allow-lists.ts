/** Other agents' allow-lists as baton's grants. A grant is for a kind of effect, so a rule for one command has none. */
import { resolve } from "node:path";
import { type Boundary, isBoundary } from "../../task/boundary";
import { ruleParts } from "../extensions/settings";
import { type Source, tableOf, wordsOf } from "./sources";

export interface AllowList {
  /** Those that a rule gives as they are. */
  grants: Boundary[];
  /** The rules for some commands, of which `run` is the nearest grant, and a wider one. */
  commands: string[];
  /** The rules that have no grant. */
  left: string[];
  /** Its `deny` and `ask` rules. */
  refusals: string[];
}

const FOLDER = /^(?:\/(\/[^*?[{]+?)|(~\/[^*?[{]+?))\/\*\*$/;

function grantOf(rule: string): string | undefined {
  const { tool, pattern = "*" } = ruleParts(rule);
  const server = /^mcp__((?:(?!__).)+)(?:__\*)?$/.exec(tool)?.[1];
  const [, absolute, folder = absolute] = FOLDER.exec(pattern) ?? [];
  if (server) return server.includes("*") ? undefined : `mcp:${server}`;
  if (tool === "WebFetch")
    return pattern.startsWith("domain:") ? `network:${pattern.slice("domain:".length)}` : undefined;
  if (tool === "Read") return folder && `read:${folder}`;
  if (tool === "Bash") return pattern === "*" ? "run" : undefined;
  if (tool !== "Edit" && tool !== "Write") return undefined;
  return /^(\*|(\.?\/)?\*\*)$/.test(pattern) ? "edit" : folder && `write:${folder}`;
}

const familyOf = (rule: string): string =>
  ruleParts(rule)
    .tool.replace(/^(mcp__.+?)__.*/, "$1")
    .replace("Write", "Edit");

const permissionsOf = ({ values }: Source) => tableOf(values.permissions);

export const refusalsOf = (source: Source): string[] =>
  [permissionsOf(source).deny, permissionsOf(source).ask].flatMap(wordsOf);

/** `refusals` are those of every file that applies. A rule that one of them may narrow gives no grant. */
export function allowListOf(source: Source, refusals: string[]): AllowList {
  const { values, folder } = source;
  const permissions = permissionsOf(source);
  const rules = wordsOf(permissions.allow);
  const narrowed = new Set(refusals.map(familyOf));
  const granted = (rule: string) => (narrowed.has(familyOf(rule)) ? [] : [grantOf(rule)].filter(isBoundary));
  const folders = [permissions.additionalDirectories, tableOf(values.sandbox_workspace_write).writable_roots]
    .flatMap(wordsOf)
    .flatMap((path) => (/^~?\//.test(path) ? path : folder ? resolve(folder, path) : []));
  const hosts = wordsOf(tableOf(tableOf(values.sandbox).network).allowedDomains);
  const named = [...folders.map((path) => `write:${path}`), ...hosts.map((host) => `network:${host}`)].filter(
    isBoundary,
  );
  const rest = rules.filter((rule) => granted(rule).length === 0);
  const isCommand = (rule: string) => ruleParts(rule).tool === "Bash";
  return {
    grants: [...new Set([...rules.flatMap(granted), ...named])],
    commands: rest.filter(isCommand),
    left: rest.filter((rule) => !isCommand(rule) && !/^(Read|Glob|Grep|LS)$/.test(rule)),
    refusals: refusalsOf(source),
  };
}
