/**
 * The part of a repository's config that travels: where it fetches and pushes, and what decides the contents of a
 * commit. It is an allow-list, checked on both sides, and nothing on it names a program.
 */

import type { Checkout, Settings } from "../../../agent/transfer/checkout";
import { portableAddress, projectAt } from "../../git/addresses";
import { GitConfig } from "../../git/config";

/** These count from whichever config sets them, since the working files were written by them. With their defaults. */
const CONVERSIONS: Record<string, string> = {
  "core.autocrlf": "false",
  "core.eol": "native",
  "core.safecrlf": "warn",
  "i18n.commitencoding": "utf-8",
};
/** When false, the working files lack what the commits have. When true, they say only what that disk can do. */
const OF_DISK = ["core.filemode", "core.symlinks"];
const SPARSE = ["core.sparsecheckout", "core.sparsecheckoutcone"];
const IDENTITY = ["user.name", "user.email"];
const OF_TREE = [...Object.keys(CONVERSIONS), ...OF_DISK, ...SPARSE, ...IDENTITY];

const PLAIN =
  /^(remote\..+\.(fetch|push|tagopt|prune|promisor|partialclonefilter)|branch\..+\.(merge|rebase)|submodule\.(.+\.)?active|push\.(default|autosetupremote)|pull\.(rebase|ff))$/;
const NAMES_REMOTE = /^(branch\..+\.(push)?remote|remote\.pushdefault)$/;
const ADDRESS = /^(remote\..+\.(url|pushurl|lfsurl)|submodule\..+\.url|lfs\.url)$/;

/** No values remove it. `isOfTree`: it is about one working tree, and not the whole repository. */
export interface SettingChange {
  key: string;
  values: string[];
  isOfTree: boolean;
}

const spelt = (value: string): string =>
  /^(yes|on|1)$/i.test(value) ? "true" : /^(no|off|0|)$/i.test(value) ? "false" : value.toLowerCase();

/** The `origin` of `remote.origin.url`. */
export const nameIn = (section: string, key: string): string | undefined =>
  key.startsWith(`${section}.`) ? key.slice(section.length + 1, key.lastIndexOf(".")) || undefined : undefined;

export const remotesIn = (settings: Settings = {}): string[] =>
  Object.keys(settings).flatMap((key) => (key.endsWith(".url") && nameIn("remote", key)) || []);

export const projectsIn = (settings: Settings = {}): string[] =>
  remotesIn(settings).flatMap((name) => settings[`remote.${name}.url`]?.map(projectAt) ?? []);

export const isPartial = ({ settings = {} }: Pick<Checkout, "settings">): boolean =>
  Object.entries(settings).some(([key, values]) => key.endsWith(".promisor") && spelt(values.at(-1) ?? "") === "true");

/** Undefined if it may not travel. */
function portable(key: string, value: string, top: string): string | undefined {
  if (/\p{Cc}/u.test(key + value)) return undefined;
  if (ADDRESS.test(key)) return portableAddress(value, top);
  if (NAMES_REMOTE.test(key)) return /^(\.|[^-.:\s][^:\s]*)$/.test(value) ? value : undefined;
  return PLAIN.test(key) || OF_TREE.includes(key) ? value : undefined;
}

/** `stranded` are the remotes whose addresses cannot travel. */
export function settingsOf(config: GitConfig, top: string) {
  const own = new GitConfig(config.settings.filter(({ scope }) => scope === "local" || scope === "worktree"));
  const [settings, identity]: [Settings, Settings] = [{}, {}];
  const stranded = new Set<string>();
  for (const { key, value } of own.settings) {
    // The user's `insteadOf` is a choice for this computer, unless the address means nothing without it.
    const rewriter = /:\/\/|^[^/]*[@.][^/]*:/.test(value) ? own : config;
    const kept = portable(key, ADDRESS.test(key) ? (rewriter.rewritten(value, "insteadof") ?? value) : value, top);
    const remote = nameIn("remote", key);
    if (kept === undefined && remote && /\.(push)?url$/.test(key)) stranded.add(remote);
    else if (kept !== undefined && !OF_TREE.includes(key)) settings[key] = [...(settings[key] ?? []), kept];
  }
  const promisor = own.get("extensions.partialclone");
  if (promisor) settings[`remote.${promisor}.promisor`] = ["true"];
  for (const key of Object.keys(settings)) if (stranded.has(nameIn("remote", key) ?? "")) delete settings[key];

  const setting = (key: string, usual: string) => spelt(config.get(key) ?? usual);
  for (const [key, usual] of Object.entries(CONVERSIONS))
    if (setting(key, usual) !== usual) settings[key] = [setting(key, usual)];
  for (const key of OF_DISK) if (setting(key, "true") === "false") settings[key] = ["false"];
  for (const key of SPARSE) if (setting(key, "false") === "true") settings[key] = ["true"];
  for (const key of IDENTITY) {
    const value = config.get(key);
    if (value) (own.get(key) ? settings : identity)[key] = [value];
  }
  return { settings, identity, stranded: [...stranded] };
}

/** The arriving remotes that the target does not get: it has another project under that name, or is not to add them. */
export function remotesRefused(theirs: Settings | undefined, mine: Settings = {}, mayAdd: (name: string) => boolean) {
  const projectOf = (settings: Settings | undefined, name: string) =>
    settings?.[`remote.${name}.url`]?.map(projectAt)[0];
  return remotesIn(theirs).filter((name) =>
    projectOf(mine, name) ? projectOf(mine, name) !== projectOf(theirs, name) : !mayAdd(name),
  );
}

export interface SettingSides {
  theirs: Checkout;
  mine: Pick<Checkout, "settings" | "identity">;
  /** What both had last. Unset if the folder has not had the project's settings. */
  base: Settings | undefined;
  /** What `remotesRefused` gave. */
  refused: string[];
  /** The working tree is made for the task. */
  isNewTree: boolean;
  /** They are the user's word, and not a worker's or the task's own. */
  isTrusted: boolean;
  /** The commits that arrive lack objects, which a remote has promised. */
  lacksObjects: boolean;
}

/** What the target has set for itself stays, but for the conversions that the arriving files were written by. */
export function settingChanges(sides: SettingSides): SettingChange[] {
  const { base, refused, isNewTree, isTrusted, lacksObjects } = sides;
  const [theirs, mine] = [sides.theirs.settings, sides.mine.settings ?? {}];
  if (!theirs) return [];
  const sectionOf = (key: string) => key.slice(0, key.lastIndexOf("."));
  const sections = new Set(Object.keys(mine).map(sectionOf));
  const isWanted = (key: string): boolean => {
    const [remote, branch] = [nameIn("remote", key), nameIn("branch", key)];
    const isNews = !base || (!Bun.deepEquals(theirs[key], base[key]) && Bun.deepEquals(mine[key], base[key]));
    if (remote) {
      const isPromise = lacksObjects && /\.(promisor|partialclonefilter)$/.test(key) && !mine[key];
      return (
        !refused.includes(remote) && remotesIn(theirs).includes(remote) && (isPromise || !sections.has(sectionOf(key)))
      );
    }
    if (branch) {
      const upstream = theirs[`branch.${branch}.remote`]?.at(-1) ?? "";
      const isItsOwn = sides.theirs.refs[`refs/heads/${branch}`] && !refused.includes(upstream);
      return !!isItsOwn && (base ? isNews : !sections.has(sectionOf(key)));
    }
    if (!isNews || (!isTrusted && !isNewTree)) return false;
    if (!OF_TREE.includes(key)) return isTrusted && !mine[key];
    if (key in CONVERSIONS) return true;
    if (SPARSE.includes(key)) return isNewTree || !!base;
    const isUsual = Bun.deepEquals(theirs[key], sides.mine.identity?.[key]);
    return !!theirs[key] && !isUsual && (OF_DISK.includes(key) || isNewTree || !!base || !mine[key]);
  };
  const changes = [...new Set([theirs, mine].flatMap(Object.keys))]
    .filter((key) => !Bun.deepEquals(theirs[key], mine[key]) && isWanted(key))
    .map((key) => ({ key, values: theirs[key] ?? (CONVERSIONS[key] ? [CONVERSIONS[key]] : []) }));
  for (const key of isTrusted || isNewTree ? IDENTITY : []) {
    const values = sides.theirs.identity?.[key];
    if (values && !theirs[key] && !mine[key] && !sides.mine.identity?.[key]) changes.push({ key, values });
  }
  // git takes any other name for a folder, which could be a repository among the arriving files, with hooks of its own.
  const remotes = [".", ...remotesIn(mine), ...remotesIn(theirs).filter((name) => !refused.includes(name))];
  return changes
    .filter(({ key, values }) => !NAMES_REMOTE.test(key) || values.every((value) => remotes.includes(value)))
    .filter(({ key, values }) => values.every((value) => portable(key, value, "/") === value))
    .map((change) => ({ ...change, isOfTree: OF_TREE.includes(change.key) }));
}

export const isConversion = ({ key }: SettingChange): boolean => key in CONVERSIONS || OF_DISK.includes(key);
