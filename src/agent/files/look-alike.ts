/** Finds the text or the path that a model meant, where it missed only by characters that look the same. */
import { Refusal } from "../../../sync/refusal";
import { numbered } from "./content";
import type { Folder, Located } from "./folder";

const MAX_SHOWN_LINES = 40;
const MAX_SHOWN_CHARS = 4000;
const MAX_NAMED = 8;

/** Each ASCII character, and what is taken for it that Unicode's compatibility forms do not cover. */
const GROUPS = `'‘’‚‛′ʼʹ´\` "“”„‟«» -‐‑‒–—―−﹣ *∗ /⁄∕ |│ xх× aа cс eе iі jј oоο pр sѕ yу AАΑ BВΒ CС EЕΕ HНΗ KКΚ MМΜ NΝ OОΟ PРΡ TТΤ XХΧ`;
const ASCII = new Map(GROUPS.split(" ").flatMap(([plain = "", ...others]) => others.map((other) => [other, plain])));

/** Keeps the line ends, so a match has the same line number in the real text. */
const folded = (text: string): string =>
  text
    .replace(/[^\t-_a-~]/gu, (character) => ASCII.get(character) ?? character)
    .normalize("NFKD")
    .replace(/[^\S\n]+|[\p{Cf}\p{Variation_Selector}]/gu, "")
    .replace(/--+/g, "-");

function unusual(text: string, other: string): string {
  const others = new Set(other);
  return [...new Set(text.match(/[^\n\r -~]/gu))]
    .filter((character) => !others.has(character))
    .slice(0, MAX_NAMED)
    .map((character) => {
      const code = `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
      return character === "\t" ? "tabs" : /[\p{Z}\p{C}\p{M}]/u.test(character) ? code : `${character} (${code})`;
    })
    .join(", ");
}

function difference(real: string, given: string): string {
  const [has, lacks] = [unusual(real, given), unusual(given, real)];
  return [has && ` It has ${has}.`, lacks && ` It does not have ${lacks}.`].join("");
}

/** What to tell a model whose `old` is not in `text`. Undefined if nothing there looks like it. */
export function lookAlikeText(old: string, text: string): string | undefined {
  const [wanted, searched] = [folded(old).trim(), folded(text)];
  const at = wanted ? searched.indexOf(wanted) : -1;
  if (at === -1) return undefined;
  const first = searched.slice(0, at).split("\n").length;
  const count = wanted.split("\n").length;
  const real = text.split(/\r?\n/, first - 1 + count).slice(first - 1);
  const shown = numbered(real.slice(0, MAX_SHOWN_LINES), first);
  const isWhole = count <= MAX_SHOWN_LINES && shown.length <= MAX_SHOWN_CHARS;
  const next = isWhole ? `Copy the real text:\n${shown}` : "Read from there, and copy the real text.";
  const detail = difference(real.join("\n"), old);
  return `Line ${first} differs from it only in spacing or look-alike characters.${detail} ${next}`;
}

/** A sentence that names the existing path which looks like this missing one, or nothing. */
export function lookAlikePath(folder: Folder, { name }: Pick<Located, "name">): string {
  const likeness = (part: string) => folded(part).toLowerCase();
  let path = name.startsWith("/") ? "/" : "";
  for (const part of name.split("/").filter(Boolean)) {
    const [names, wanted] = [folder.namesIn(path || "."), likeness(part)];
    const found = names.includes(part) ? part : names.find((each) => likeness(each) === wanted);
    if (found === undefined) return "";
    path += `${found}/`;
  }
  const real = path.slice(0, -1);
  return real === name ? "" : ` A path that looks the same exists: ${JSON.stringify(real)}.${difference(real, name)}`;
}

/** `advice` is for when nothing looks like it. */
export const noSuch = (folder: Folder, what: string, file: Located, advice = ""): Refusal =>
  new Refusal(`There is no ${what} ${file.name}.${lookAlikePath(folder, file) || advice}`);

/** For a `catch` after `Folder.browse`. */
export const explainMissing =
  (folder: Folder, top: Located) =>
  (error: unknown): never => {
    throw error instanceof Refusal && error.code === "missing" ? noSuch(folder, "file or folder", top) : error;
  };
