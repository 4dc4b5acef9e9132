/** Walks a workspace's files, leaving out what its .gitignore files do, whether or not it is a repository. */
import { type Dirent, lstatSync, readdirSync, type Stats, statSync } from "node:fs";
import { join, relative } from "node:path";
import { globalIgnores, repositoryAround } from "../git/repository";
import { isGitName, nameOf, onDisk, parentsOf } from "../os/file-names";
import { hasCode, ifPresent, textIfPresent } from "../os/fs";
import { ignoresItself } from "./generated";
import { IgnoreFile } from "./ignore-file";
import { sharedListing } from "./shared-listing";

export interface WalkEntry {
  /** Relative to the workspace. `onDisk` turns it into something to open. */
  path: string;
  kind: "file" | "link" | "folder";
}

export type Omission = "ignored" | "git" | "private" | "special" | "unreadable";

export interface WalkOptions {
  /** Walks only this folder, given relative to the workspace, even if it is ignored itself. */
  from?: string;
  /** 1 lists a folder's own entries only. */
  depth?: number;
  /** Also yields what git ignores. */
  isUnfiltered?: boolean;
  /** Leaves out an entry, and all that is under it. */
  skip?(found: WalkEntry): boolean;
  /** Leaves out the files and links that fail it, before the slower ignore rules are tried. */
  wants?(path: string): boolean;
  /** Called for each entry that is left out for another reason. */
  onOmitted?(path: string, why: Omission, kind?: WalkEntry["kind"]): void;
  /** The only names to look at in a folder. Undefined: all of them. */
  among?(folder: string): Iterable<string> | undefined;
  /** Uses `sharedListing`. Set it only for a local disk, where a folder's ctime is never stale. */
  isShared?(): boolean;
  /** Pass the same map again to make repeated walks cheaper. */
  parsed?: Map<string, IgnoreFile>;
}

/** One ignore file. It sees a path with the first `cut` characters replaced by `prefix`. */
interface Rules {
  matcher: IgnoreFile;
  cut: number;
  prefix: string;
}

/** Yields in order of name, each folder before its contents. Links are never followed, and `.git` is never entered. */
export function* walk(workspace: string, options: WalkOptions = {}): Generator<WalkEntry> {
  const { from = "", depth = Infinity, skip, wants, onOmitted, among, parsed = new Map() } = options;

  // Nested generators would pass each entry up through every level, so the open folders are a stack.
  const open: { folder: string; rules: Rules[]; entries: Entry[] }[] = [];
  function enter(folder: string, outer: Rules[]): void {
    try {
      const names = among?.(folder);
      const place = folder ? onDisk(workspace, folder) : workspace;
      const entries = names ? entriesNamed(`${workspace}/${folder}`, names) : entriesOf(place, options.isShared?.());
      const hasRules = !options.isUnfiltered && (names || entries.some(({ name }) => name === ".gitignore"));
      entries.sort((a, b) => (a.name < b.name ? 1 : -1));
      open.push({ folder, entries, rules: hasRules ? [...rulesIn(workspace, folder, parsed), ...outer] : outer });
    } catch (error) {
      if (folder === from || !hasCode(error, "EACCES", "EPERM", "ENAMETOOLONG")) throw error;
      onOmitted?.(folder, "unreadable");
    }
  }

  enter(from, options.isUnfiltered ? [] : rulesAbove(workspace, from, parsed));
  for (let top = open.at(-1); top; top = open.at(-1)) {
    const { folder, rules, entries } = top;
    const entry = entries.pop();
    if (!entry) {
      open.pop();
      continue;
    }
    const { name, kind } = entry;
    const path = folder ? `${folder}/${name}` : name;
    const isFolder = kind === "folder";
    if (wants && !isFolder && !wants(path)) continue;
    if (isGitName(name)) onOmitted?.(path, "git");
    else if (!options.isUnfiltered && (ignores(rules, path, isFolder) || (isFolder && ignoresItself(workspace, path))))
      onOmitted?.(path, "ignored", kind);
    else if (!kind) onOmitted?.(path, "special");
    else if (!skip?.({ path, kind })) {
      yield { path, kind };
      if (isFolder && open.length < depth) enter(path, entering(rules, path));
    }
  }
}

/** A cache key for the ignore rules that apply to the workspace from outside it. */
export function outerRules(workspace: string): string {
  const parsed = new Map<string, IgnoreFile>();
  const prefixes = rulesAbove(workspace, "", parsed).map(({ prefix }) => prefix);
  return JSON.stringify([prefixes, ...parsed.keys()]);
}

/** Whether a file is ignored, or would be if it existed. */
export function isIgnored(workspace: string, path: string, parsed = new Map<string, IgnoreFile>()): boolean {
  let rules = [...rulesIn(workspace, "", parsed), ...rulesAbove(workspace, "", parsed)];
  for (const folder of parentsOf(path)) {
    if (ignores(rules, folder, true)) return true;
    rules = [...rulesIn(workspace, folder, parsed), ...entering(rules, folder)];
  }
  return ignores(rules, path, false);
}

interface Entry {
  name: string;
  kind: WalkEntry["kind"] | undefined;
}

const kindOf = (entry: Dirent | Stats): Entry["kind"] =>
  entry.isFile() ? "file" : entry.isDirectory() ? "folder" : entry.isSymbolicLink() ? "link" : undefined;

function entriesOf(folder: string | Buffer, isShared = false): Entry[] {
  const read = () =>
    isShared && typeof folder === "string"
      ? sharedListing(folder, statSync(folder))
      : readdirSync(folder, { withFileTypes: true });
  const listed = ifPresent(read) ?? [];
  return listed.some(({ name }) => name.includes("\ufffd"))
    ? readdirSync(folder, { encoding: "buffer" }).map((name) => ({
        name: nameOf(Buffer.from(name)),
        kind: kindOf(lstatSync(Buffer.concat([Buffer.from(folder), Buffer.from("/"), name]))),
      }))
    : listed.map((entry) => ({ name: entry.name, kind: kindOf(entry) }));
}

const entriesNamed = (folder: string, names: Iterable<string>): Entry[] =>
  [...names].flatMap((name) => {
    const stats = ifPresent(() => lstatSync(onDisk(folder, name), { throwIfNoEntry: false }));
    return stats ? { name, kind: kindOf(stats) } : [];
  });

function rulesFrom(text: string, cut: number, prefix: string, parsed: Map<string, IgnoreFile>): Rules[] {
  if (!text) return [];
  const matcher = parsed.get(text) ?? new IgnoreFile(text);
  parsed.set(text, matcher);
  return matcher.isEmpty ? [] : [{ matcher, cut, prefix }];
}

const rulesIn = (workspace: string, folder: string, parsed: Map<string, IgnoreFile>): Rules[] =>
  rulesFrom(textIfPresent(onDisk(workspace, `${folder}/.gitignore`)), folder ? folder.length + 1 : 0, "", parsed);

/** The rules that reach a folder from outside it, innermost first. Those that ignore the folder itself are dropped. */
function rulesAbove(workspace: string, folder: string, parsed: Map<string, IgnoreFile>): Rules[] {
  const rules: Rules[] = [];
  const repository = repositoryAround(workspace);
  if (repository) {
    const inside = relative(repository.top, workspace);
    const prefix = inside && `${inside}/`;
    for (const text of [textIfPresent(join(repository.commonDir, "info/exclude")), globalIgnores(process.env)])
      rules.push(...rulesFrom(text, 0, prefix, parsed));
    for (const above of inside ? ["", ...parentsOf(inside)] : []) {
      const below = prefix.slice(above ? above.length + 1 : 0);
      rules.unshift(...rulesFrom(textIfPresent(join(repository.top, above, ".gitignore")), 0, below, parsed));
    }
  }
  for (const above of folder ? ["", ...parentsOf(folder)] : []) rules.unshift(...rulesIn(workspace, above, parsed));
  return rules.filter(({ matcher, cut, prefix }) => {
    const own = prefix + (folder && `${folder}/`).slice(cut);
    return !own || !matcher.match(own);
  });
}

/** The innermost file with a matching rule decides. */
function ignores(rules: Rules[], path: string, isFolder: boolean): boolean {
  for (const { matcher, cut, prefix } of rules) {
    const decision = matcher.match(`${prefix}${path.slice(cut)}${isFolder ? "/" : ""}`);
    if (decision !== undefined) return decision;
  }
  return false;
}

/** When an inner file brings back a folder that an outer one ignores, the outer one's other rules still hold in it. */
function entering(rules: Rules[], folder: string): Rules[] {
  return rules.map((rule) => {
    const own = `${rule.prefix}${folder.slice(rule.cut)}/`;
    if (!rule.matcher.match(own)) return rule;
    const exception = `!/${own.replace(/[\\*?[]/g, "\\$&")}`;
    return { ...rule, matcher: rule.matcher.with(exception) };
  });
}
