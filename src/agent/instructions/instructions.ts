/** Instructions for agents: the user's own, and a repository's at any depth, with their imports and rules. */

import { memoize, memoizeIn } from "../../../sync/memoize";
import { fileText } from "../../../sync/text-encoding";
import type { InstructionFile, Toolbox } from "../ports";
import { importedPath, importsIn, isRooted, onlyImports } from "./imports";

const NAMES = ["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const RULES = ".claude/rules/";
const MAX_GUIDE_BYTES = 64 * 1024;
/** Of the files that are given at once. Any beyond it are named, for the model to read. */
const MAX_TOTAL_BYTES = 128 * 1024;
const MAX_FILES = 300;
const MAX_DEPTH_FOLDERS = 32;
const MAX_IMPORT_HOPS = 4;
/** What lies in these was written by others than the repository's authors. */
const FOREIGN = ["node_modules", ".git"];

/** Whose a file is. A project's path is from the workspace, and the user's is absolute or starts with `~/`. */
export type Scope = "user" | "project";

export interface GuideSource {
  /** The workspace, as an absolute path to it would begin. */
  workspace: string;
  /** How many folders lie between the workspace and its repository's root. */
  depth(): number;
  /** The user's instruction files, and their folders of rules, each of which ends with a slash. */
  user?(): { files: string[]; rules: string[] };
  /** At most `most` bytes of a file. Undefined if there is none that counts. */
  start(path: string, most: number, scope: Scope): Promise<{ bytes: Uint8Array; size: number } | undefined>;
  /** Where a file is once links are followed. Undefined if there is none that counts. */
  realPath?(path: string, scope: Scope): string | undefined;
  /** The paths, from a folder, of the Markdown files under it. */
  markdownUnder(folder: string, scope: Scope): string[];
}

interface Candidate {
  path: string;
  scope: Scope;
  /** Set for a rule, whose front matter is not for the model. */
  body?: string;
  /** Set for a rule that holds only for some paths, which are from the workspace. */
  matches?(path: string): boolean;
}

const isOutside = (path: string): boolean => isRooted(path) || path.startsWith("../");

/** A project's file imports only from the workspace. One that is itself above it may import Markdown from there too. */
const mayImport = ({ path: importer, scope }: Candidate, path: string): boolean =>
  scope === "user" || !isOutside(path) || (!isRooted(path) && isOutside(importer) && /\.md$/i.test(path));

async function textOf(source: GuideSource, { path, scope }: Candidate, most: number): Promise<string | undefined> {
  const file = await source.start(path, most, scope);
  const text = file && fileText(file.bytes).replace(/\r\n?/g, "\n").trimEnd();
  if (text?.includes("\0")) return "[It is not saved as UTF-8, or as UTF-16 with a byte order mark. Tell the user.]";
  return file && file.size > file.bytes.length ? `${text}\n[Cut off here. Read ${path} for the rest.]` : text;
}

/** An import of a linked file is looked for beside the link, and then beside the real file. */
function findImport(source: GuideSource, file: Candidate, written: string): string {
  const { path, scope } = file;
  const besideLink = importedPath(path, written);
  const besideReal = importedPath(source.realPath?.(path, scope) ?? path, written);
  if (besideReal === besideLink) return besideLink;
  return [besideLink, besideReal].find((one) => mayImport(file, one) && source.realPath?.(one, scope)) ?? besideLink;
}

/** Each file, followed by what it imports. None comes twice, and none whose path is `known`. */
async function collect(source: GuideSource, groups: Candidate[][], known: Iterable<string> = []) {
  const guides: InstructionFile[] = [];
  const seen = new Set(known);
  let room = MAX_TOTAL_BYTES;
  /** CLAUDE.md is often a copy of AGENTS.md, or a link to it. So a text that its group `has` is left out. */
  async function add(file: Candidate, has: Set<string>, hops = 0): Promise<void> {
    const { path, scope, body } = file;
    if (seen.has(path) || guides.length >= MAX_FILES) return;
    seen.add(path);
    const most = Math.max(0, Math.min(MAX_GUIDE_BYTES, room));
    const text = body !== undefined && body.length <= most ? body : await textOf(source, file, most);
    if (!text || has.has(text)) return;
    has.add(text);
    room -= text.length;
    const imports = hops < MAX_IMPORT_HOPS ? importsIn(text).map((written) => findImport(source, file, written)) : [];
    const notes = imports.flatMap((one) =>
      mayImport(file, one)
        ? []
        : `\n[${one} is outside the workspace, so it was not imported. Reading it asks the user.]`,
    );
    if (notes.length > 0 || !onlyImports(text))
      guides.push({ path, text: text + notes.join(""), ...(scope === "user" && { is: "user" }) });
    for (const one of imports) if (mayImport(file, one)) await add({ path: one, scope }, has, hops + 1);
  }
  for (const group of groups) {
    const has = new Set<string>();
    for (const file of group) await add(file, has);
  }
  return guides;
}

interface Guides extends Required<Pick<Toolbox, "instructions" | "nestedInstructions">> {
  /** The paths of the rules that wait for a path of theirs to be named, but for those of subfolders. */
  scopedRules(): Promise<string[]>;
}

export function guidesFrom(source: GuideSource): Guides {
  /** `fromOwner` turns a path from the workspace into one from the folder that the rules are for, if it is in that. */
  async function rulesIn(folder: string, scope: Scope, fromOwner: (path: string) => string | undefined) {
    const rules: Candidate[] = [];
    for (const name of source.markdownUnder(folder, scope).slice(0, MAX_FILES)) {
      const path = folder + name;
      const text = await textOf(source, { path, scope }, MAX_GUIDE_BYTES);
      if (!text) continue;
      const { body, matches } = (await import("./rules")).ruleIn(text);
      rules.push({ path, scope, body, matches: matches && ((touched) => matches(fromOwner(touched) ?? "")) });
    }
    return rules;
  }

  const fromAbove = (up: number) => (path: string) =>
    [...(up > 0 ? source.workspace.split("/").slice(-up) : []), path].join("/");

  const byFolder = new Map<string, Promise<Candidate[]>>();
  /** The folder is empty or ends with a slash. */
  const candidatesIn = (folder: string) =>
    memoizeIn(byFolder, folder, async (): Promise<Candidate[]> => {
      const below = (path: string) => (path.startsWith(folder) ? path.slice(folder.length) : undefined);
      const fromOwner = folder.startsWith("../") ? fromAbove(folder.length / "../".length) : below;
      const named = NAMES.map((name) => ({ path: folder + name, scope: "project" as const }));
      return [...named, ...(await rulesIn(folder + RULES, "project", fromOwner))];
    });

  /** The user's, and then each folder's from the repository's root down to the workspace. */
  const top = memoize(async (): Promise<Candidate[][]> => {
    const { files = [], rules = [] } = source.user?.() ?? {};
    const depth = source.depth();
    const usersRules = await Promise.all(rules.map((folder) => rulesIn(folder, "user", fromAbove(depth))));
    const folders = Array.from({ length: depth + 1 }, (_, down) => "../".repeat(depth - down));
    const own = [...files.map((path) => ({ path, scope: "user" as const })), ...usersRules.flat()];
    return [own, ...(await Promise.all(folders.map(candidatesIn)))];
  });

  /** The names on the way from the workspace to a path. None if it is outside. */
  function wayTo(path: string): string[] {
    const inside = path.startsWith(`${source.workspace}/`) ? path.slice(source.workspace.length + 1) : path;
    if (inside.startsWith("/")) return [];
    const names: string[] = [];
    for (const name of inside.split("/", MAX_DEPTH_FOLDERS)) {
      if (FOREIGN.includes(name)) break;
      if (name === ".." && names.pop() === undefined) return [];
      if (!["", ".", ".."].includes(name)) names.push(name);
    }
    return names;
  }

  const unscoped = (group: Candidate[]) => group.filter(({ matches }) => !matches);
  const instructions = memoize(async () => collect(source, (await top()).map(unscoped)));

  async function nestedInstructions(paths: string[], known: ReadonlySet<string>): Promise<InstructionFile[]> {
    const ways = paths.map(wayTo);
    // The path itself counts too, since it may be a folder.
    const folders = new Set(ways.flatMap((names) => names.map((_, at) => `${names.slice(0, at + 1).join("/")}/`)));
    const nested = await Promise.all([...folders].map(candidatesIn));
    const isNew = (group: Candidate[]) => !group.some(({ path }) => known.has(path));
    const matching = [...(await top()), ...nested]
      .flat()
      .filter(({ matches }) => matches && ways.some((names) => matches(names.join("/"))));
    const given = (await instructions()).map(({ path }) => path);
    return collect(source, [...nested.map(unscoped).filter(isNew), matching], [...known, ...given]);
  }

  const scopedRules = async () => (await top()).flat().flatMap(({ path, matches }) => (matches ? path : []));

  return { instructions, nestedInstructions, scopedRules };
}
