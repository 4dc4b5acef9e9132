/** What write and edit share: plan one file's new text, show it as a diff, and put exactly that in place. */

import { Refusal } from "../../../sync/refusal";
import { type Encoding, encodeText } from "../../../sync/text-encoding";
import { MASK } from "../../task/policy/secrets";
import type { Plan } from "../ports";
import { encodingOf } from "./content";
import { type Folder, type Located, needToWrite } from "./folder";
import { lookAlikePath } from "./look-alike";

const MAX_FILE_BYTES = 16 * 1024 * 1024;
/** An ask keeps the whole diff in one record. */
const MAX_DIFF_CHARS = 4 * 1024 * 1024;
/** Finding the shortest diff takes the square of this. Beyond it, the whole file is shown as replaced. */
const MAX_DIFFED_LINES = 1000;
const MAX_KEPT_INPUT_CHARS = 64 * 1024;
/** A long word in a diff, short of the sign that starts its line. */
const KEY_LIKE = /(?!^)[\w+/.~-]{12,}/gm;

export interface Change {
  path: string;
  reason?: string;
  /** All the text that the model gave. */
  given: string;
  /** The file's new text, given its present text if it exists. */
  rewrite(before: string | undefined, file: Located): string | Promise<string>;
}

export async function planChange(folder: Folder, change: Change): Promise<Plan> {
  const file = folder.locate(change.path);
  try {
    return await planned(folder, file, change);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // Why a change cannot be made tells of the file's content, so hearing it takes the right to read the file.
    return {
      need: folder.needToRead(file),
      action: { kind: "read", text: file.name, target: file.real, reason: change.reason },
      inputs: [],
      check: "repeat",
      execute: () => Promise.reject(error),
    };
  }
}

async function planned(folder: Folder, file: Located, { rewrite, reason, given }: Change): Promise<Plan> {
  const { name, real, secret } = file;
  const { text: old, encoding = "utf-8" } = (await load(folder, file)) ?? {};
  const text = await rewrite(old, file);
  if (!text.isWellFormed()) throw new Refusal("The text holds half of a surrogate pair, which no file can store.");
  if (secret) for (const version of [old ?? "", text]) folder.learnSecrets(version);

  const [oldBytes, bytes] = [old === undefined ? undefined : encodeText(old, encoding), encodeText(text, encoding)];
  const before = { path: name, hash: oldBytes ? folder.hash(oldBytes) : null };
  const after = { path: name, hash: folder.hash(bytes) };
  const keepsText = !secret && old !== undefined && old.length <= MAX_KEPT_INPUT_CHARS;
  return {
    need: needToWrite(file),
    action: { kind: "edit", text: await diffOf(file, old, text, given), target: real, reason },
    inputs: [keepsText ? { ...before, text: old } : before],
    // Writing what the file already holds does nothing, so no hash could tell whether it ran.
    check: text === old ? "repeat" : { before, after },
    async execute() {
      const twin = old === undefined ? lookAlikePath(folder, file) : "";
      if (!(await folder.swap(file, oldBytes, bytes)))
        throw new Refusal(`${name} changed meanwhile, so nothing was written. Read it again.`);
      if (text === old) return { ok: true, text: `${name} already has this content.` };
      const done = `${old === undefined ? "Created" : "Changed"} ${name}.${twin}`;
      return { ok: true, text: done, wrote: secret ? [] : [{ name, text }] };
    },
  };
}

/** The text has any byte order mark, so that it encodes back to the very same bytes. */
async function load(folder: Folder, file: Located): Promise<{ text: string; encoding: Encoding } | undefined> {
  const { name } = file;
  using opened = await folder.open(file);
  if (!opened) return undefined;
  if (opened.size > MAX_FILE_BYTES)
    throw new Refusal(`${name} is over the limit of ${MAX_FILE_BYTES >> 20} MB. Change it with bash.`);
  // A rename would go straight past the file's own permissions.
  if (opened.readOnly) throw new Refusal(`${name} is marked read-only. To change it, chmod it first.`);
  const bytes = opened.read();
  const encoding = encodingOf(bytes);
  const refusal = new Refusal(
    `${name} is not UTF-8 or UTF-16 text, and this tool would corrupt it. Change it with bash.`,
  );
  if (!encoding) throw refusal;
  try {
    return { text: new TextDecoder(encoding, { fatal: true, ignoreBOM: true }).decode(bytes), encoding };
  } catch {
    throw refusal;
  }
}

async function diffOf(
  { name, secret }: Located,
  old: string | undefined,
  text: string,
  given: string,
): Promise<string> {
  const { structuredPatch, formatPatch, OMIT_HEADERS } = await import("diff");
  // The unchanged lines of a secret file have no business on a card.
  const options = { context: secret ? 0 : 3, maxEditLength: MAX_DIFFED_LINES };
  const patch = old ? structuredPatch("", "", old, text, "", "", options) : undefined;
  const hunks = patch ? formatPatch(patch, OMIT_HEADERS) : replacement(old ?? "", text);
  const diff =
    `--- ${old === undefined ? "/dev/null" : name}\n+++ ${name}\n${secret ? maskKeys(hunks, given) : hunks}`.replace(
      /\n$/,
      "",
    );
  if (diff.length > MAX_DIFF_CHARS)
    throw new Refusal(`The diff is over the limit of ${MAX_DIFF_CHARS >> 20} MB. Make the change in smaller steps.`);
  return diff;
}

/** The card is recorded before anyone approves, so it shows nothing of a secret file that could be a key. */
const maskKeys = (hunks: string, given: string): string =>
  hunks.replace(KEY_LIKE, (word) => (/^[A-Z_]+$/.test(word) || given.includes(word) ? word : MASK));

function replacement(old: string, text: string): string {
  const side = (sign: string, whole: string) => {
    const lines = whole === "" ? [] : whole.replace(/\n$/, "").split("\n");
    const unended = whole === "" || whole.endsWith("\n") ? "" : "\\ No newline at end of file\n";
    const body = lines.map((line) => `${sign}${line}\n`).join("") + unended;
    return { range: `${sign}${Math.min(1, lines.length)},${lines.length}`, body };
  };
  const [removed, added] = [side("-", old), side("+", text)];
  return `@@ ${removed.range} ${added.range} @@\n${removed.body}${added.body}`;
}
