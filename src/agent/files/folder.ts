/** The storage port of the file tools: a disk, or a browser's IndexedDB. */
import type { Bytes } from "../../../sync/bytes";
import type { Caution, Need } from "../../task/boundary";
import type { Masker } from "../../task/policy/secrets";
import type { Picture } from "../ports";

export interface Located {
  /** Absolute, with no symlink in it. The file need not exist. */
  real: string;
  /** `real` as records and the model know it: relative to the workspace when inside it. */
  name: string;
  inside: boolean;
  /** One of the files that the user has given this task to read: an attachment, or part of a skill. */
  attached: boolean;
  /** In the task's own temporary folder. */
  temporary?: boolean;
  secret: boolean;
  later: boolean;
}

export interface OpenFile extends Disposable {
  size: number;
  readOnly: boolean;
  read(start?: number, most?: number): Uint8Array;
  chunks(): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  hash(): Promise<string>;
}

export interface Entry {
  real: string;
  name: string;
  kind: "file" | "link" | "folder";
  /** It belongs to the workspace, but its content is not on this device. */
  absent?: boolean;
}

export interface Prefilter {
  /** Every matching line holds one of these. The empty text is among them if the pattern needs none. */
  literals: string[];
  /** It cannot backtrack, and a whole text matches it if any of its lines matches the pattern. */
  regex: RegExp;
}

export interface Browsing {
  /** With no slash it matches a name at any depth; with one, a path from the folder or from the workspace. */
  glob?: string;
  /** 1 lists a folder's own entries only. */
  depth?: number;
  /** For a search: what cannot hold a match may be left out, and the rest may come in any order. */
  prefilter?: Prefilter;
  onOmitted?(path: string, why: string): void;
  /** It exists, but has stayed on that device. */
  onElsewhere?(path: string, device: string): void;
  signal: AbortSignal;
}

/** For each text, the indexes of its matching lines and the columns of the matches. */
export type Hits = [line: number, column: number][][];

/** Runs a regular expression in a process or worker that can be killed. */
export interface Scanner extends AsyncDisposable {
  /** Null if the pattern is too slow, or the signal came first. */
  hits(texts: string[], signal: AbortSignal): Promise<Hits | null>;
}

/** Each method throws a `Refusal` for what the model should hear of. */
export interface Folder {
  masker: Masker;
  /** Keeps a secret file's keys and passwords out of the records that its text is about to enter. */
  learnSecrets(text: string): void;
  /** SHA-256 in hex. */
  hash(bytes: Bytes): string;
  locate(path: string): Located;
  needToRead(file: Located): Need;
  /** Undefined if there is nothing there. Refuses anything but a regular file. */
  open(file: Pick<Located, "real" | "name">): Promise<OpenFile | undefined>;
  /** Puts `bytes` in place of `old`, all or nothing. False if the file no longer holds `old`. */
  swap(file: Located, old: Bytes | undefined, bytes: Bytes): Promise<boolean>;
  /** The names in a folder, ignored ones too. Empty if it cannot be listed. */
  namesIn(path: string): string[];
  /** In order of name, each folder before its contents. A file yields itself. */
  browse(top: Located, options: Browsing): AsyncIterable<Entry>;
  scanner(pattern: RegExp): Scanner;
  /** An image file as one that a model takes. Rejects if it cannot be decoded. */
  picture?(bytes: Uint8Array): Promise<Picture>;
  /** A PDF's text from page `first`: as many pages as make one answer, and at most `most`. */
  pdfText?(bytes: Uint8Array, first: number, most: number, signal: AbortSignal): Promise<string>;
}

export function needToWrite({ real, inside, temporary, secret, later }: Located): Need {
  const cautions: Caution[] = [];
  if (secret) cautions.push("secret");
  if (later) cautions.push("later");
  if (!inside && !temporary) cautions.push("outside");
  const need: Need = { boundaries: ["edit"], cautions, command: false };
  return cautions.join() === "outside" ? { ...need, waivers: [`write:${real}`] } : need;
}

/** The test for `Browsing.glob`, given the platform's way to match one whole path. */
export function matching(glob: string | undefined, compile: (glob: string) => (path: string) => boolean) {
  if (!glob) return () => true;
  const matches = compile(glob.replace(/^\.\//, ""));
  return (path: string) => matches(glob.includes("/") ? path : path.slice(path.lastIndexOf("/") + 1));
}
