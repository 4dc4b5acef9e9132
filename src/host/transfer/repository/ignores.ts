/**
 * What keeps a commit in a task's new folder from taking in files that git ignored in its first, or that are secret.
 * The rules go in a marked block of `info/exclude`, which git and baton both read. The block is first, so that the
 * repository's own rules outrank it, as they do the user's ignore file.
 */
import { literalPattern } from "../../../task/policy/in-advance";
import type { Repository } from "../../git/repository";
import { onDisk } from "../../os/file-names";
import { textIfPresent } from "../../os/fs";
import { lstatWithin } from "../../workspace/version";

const [BEGIN, END] = ["# baton: rules that came with a task", "# baton: end"];
const BLOCK = new RegExp(`^${BEGIN}\\n(.*?)^${END}\\n`, "ms");

export const excludeOf = ({ commonDir }: Repository): string =>
  lstatWithin(commonDir, "info/exclude") ? textIfPresent(onDisk(commonDir, "info/exclude")) : "";

export const blockIn = (exclude: string): string => BLOCK.exec(exclude)?.[1] ?? "";
export const withoutBlock = (exclude: string): string => exclude.replace(BLOCK, "");
export const withBlock = (own: string, block: string): string => (block ? `${BEGIN}\n${block}${END}\n${own}` : own);

/** The block for these rules and files. Anchored rules of the `old` one stay, since another task's files may need them. */
export function blockFor(rules: string, paths: string[], old: string): string {
  const rulesIn = (text: string) => text.split(/\r?\n/).filter((line) => /^[^#]/.test(line));
  const named = paths.filter((path) => !path.includes("\n")).map(literalPattern);
  const fresh = rulesIn(rules).filter((line) => !named.includes(line));
  const kept = rulesIn(old).filter((line) => line.startsWith("/") && !fresh.includes(line));
  return [...fresh, ...new Set([...kept, ...named])].map((line) => `${line}\n`).join("");
}
