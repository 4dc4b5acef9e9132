/**
 * A checkpoint as it travels: the workspace's files, the task's entries, and its repository's state. It is a root that
 * names parts by their hashes, each a few lines of JSON. A step changes few parts, so checkpoints share the rest, also
 * between tasks. Version 0.2.0 put all lines after the root's first, and that form is still read.
 */
import * as z from "zod/mini";
import { text } from "../../../sync/bytes";
import { decoded, Refusal } from "../../../sync/refusal";
import { isAlwaysSecret } from "../../task/policy/paths";
import { Entry, filesOf, fromOldEdit, OldEdit } from "../history/edits";
import { byPath, parentOf } from "../history/names";
import { Content, Copyable, isFile, MAX_FILES } from "../history/version";
import { Checkouts } from "./checkout";
import { mayTravel, Path } from "./path";

export const MAX_WORKSPACE_BYTES = 20 * 2 ** 30;
export const MAX_MANIFEST_BYTES = 128 * 1024 * 1024;

const File = z.object({ path: Path, version: Copyable });
export type ManifestFile = z.infer<typeof File>;

const Heading = z.object({
  /** What exists there and does not travel. */
  stayed: z.array(z.string()),
  /** Files that the task changed after another task had, so that they hold the work of both. */
  mixed: z.optional(z.array(z.string())),
  git: z.optional(Checkouts),
  /** The outermost of the ignored files and folders that travel because a pattern names them. */
  included: z.optional(z.array(z.string())),
  /** The rules of the user's own git ignore file, on the computer where the task began. */
  ignores: z.optional(z.string()),
  /** The secret files that the user has named for the device `to`. No other is served this manifest. */
  secrets: z.optional(z.object({ to: z.string(), files: z.array(File) })),
  /** The user's own command for installing the project's dependencies. Empty: there is to be none. */
  setup: z.optional(z.string()),
  /** Of the folder itself. */
  mode: z.optional(z.int().check(z.gte(0), z.lte(0o777))),
});
export type Heading = z.infer<typeof Heading>;

const Root = z.extend(Heading, {
  files: z._default(z.array(Content), []),
  history: z._default(z.array(Content), []),
  /** All of the task's changes, as version 0.2.0 sent them. */
  edits: z._default(z.array(OldEdit), []),
});
export type Root = z.infer<typeof Root>;

/** A folder comes before what it holds. */
export type Manifest = Heading & { entries: ManifestFile[]; history: Entry[] };

export interface Named extends Content {
  name: string;
}

/** Every content that these refer to and that their sender has, with a path that has it. */
export function filesIn({ entries = [], history = [] }: Partial<Pick<Manifest, "entries" | "history">>): Named[] {
  const edits = history.flatMap(({ changes }) => changes);
  const files = edits.flatMap((edit) =>
    filesOf([edit]).flatMap(({ hash, size, erased }) => (erased ? [] : { hash, size, name: edit.path })),
  );
  for (const { path, version } of entries)
    if (isFile(version)) files.push({ hash: version.hash, size: version.size, name: path });
  return files;
}

const refuse = (flaw: string) => new Refusal(`The list of files was refused: ${flaw}.`);

export const tooLong = () =>
  new Refusal(`The list of files is over ${MAX_MANIFEST_BYTES >> 20} MB. Leave large folders out with --exclude.`);

function parseJson<T>(schema: z.ZodMiniType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (!data) throw refuse(`${error?.issues[0]?.path.join(".")} ${error?.issues[0]?.message}`);
  return data;
}

const jsonOf = (line = "null"): unknown => decoded("The list of files", () => JSON.parse(line));

export const partsOf = ({ files, history }: Root): Content[] => [...files, ...history];

export function parseRoot(bytes: Uint8Array): Root {
  const end = bytes.indexOf(10);
  const root = parseJson(Root, jsonOf(text(end < 0 ? bytes : bytes.subarray(0, end))));
  if (partsOf(root).reduce((sum, { size }) => sum + size, bytes.length) > MAX_MANIFEST_BYTES) throw tooLong();
  return root;
}

function checkedEntry(entry: Entry): Entry {
  for (const { path, after } of entry.changes)
    if (path === "." ? after?.kind !== "unkept" : isAlwaysSecret(path) || !mayTravel(path))
      throw refuse(`it may not change ${path}`);
  return entry;
}

/** Any 16 hexadecimal digits do for the id of the entry that stands for an old list of edits, if they follow from it. */
function oldEntry(edits: Root["edits"]): Entry[] {
  const json = JSON.stringify(edits);
  const id = [0, 1].map((seed) => hashOf(`${seed}${json}`).toString(16).padStart(8, "0")).join("");
  return edits.length > 0 ? [checkedEntry({ id, kind: "step", at: 0, changes: edits.map(fromOldEdit) })] : [];
}

/** FNV-1a, which needs no `Crypto` and is the same on every device. */
export function hashOf(line: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < line.length; at++) hash = Math.imul(hash ^ line.charCodeAt(at), 0x01000193);
  return hash >>> 0;
}

/** The files and entries in one part, or with `isRoot` in the root itself. */
function parsePart(bytes: Uint8Array, isRoot: boolean): Pick<Manifest, "entries" | "history"> {
  const lines = text(bytes).split("\n").slice(Number(isRoot));
  const part = { entries: [] as ManifestFile[], history: isRoot ? oldEntry(parseRoot(bytes).edits) : [] };
  for (const line of lines) {
    const file = line.startsWith('{"path"') ? parseJson(File, jsonOf(line)) : undefined;
    if (file && file.version.kind !== "folder" && isAlwaysSecret(file.path))
      throw refuse(`${file.path} is a secret file`);
    if (file) part.entries.push(file);
    else part.history.push(checkedEntry(parseJson(Entry, jsonOf(line))));
  }
  return part;
}

export const secretsOf = ({ secrets }: Heading): Named[] => filesIn({ entries: secrets?.files });

export const contentsOfPart = (bytes: Uint8Array, isRoot = false): Named[] => [
  ...filesIn(parsePart(bytes, isRoot)),
  ...(isRoot ? secretsOf(parseRoot(bytes)) : []),
];

/** A manifest that arrives is trusted only after this. `read` gives a part's bytes, checked against its hash. */
export function parseManifest(rootBytes: Uint8Array, read: (part: Content) => Uint8Array): Manifest {
  const root = parseRoot(rootBytes);
  const parts = [parsePart(rootBytes, true), ...partsOf(root).map((part) => parsePart(read(part), false))];
  const entries = parts.flatMap((part) => part.entries).sort(byPath);
  if (entries.length > MAX_FILES) throw refuse(`it is over the limit of ${MAX_FILES} files`);
  const kinds = new Map<string, string>();
  let bytes = 0;
  for (const { path, version } of entries) {
    const parent = parentOf(path);
    if (kinds.has(path)) throw refuse(`it names ${path} twice`);
    if (parent && kinds.get(parent) !== "folder") throw refuse(`${path} is not inside a folder`);
    kinds.set(path, version.kind);
    if (isFile(version)) bytes += version.size;
  }
  if (bytes > MAX_WORKSPACE_BYTES) throw refuse(`it is over the limit of ${MAX_WORKSPACE_BYTES / 2 ** 30} GB`);
  for (const { path } of root.git?.modules ?? [])
    if (kinds.get(path) !== "folder") throw refuse(`the submodule ${path} is not a folder`);
  for (const { path, version } of root.secrets?.files ?? [])
    if (!isFile(version) || kinds.has(path) || (parentOf(path) && kinds.get(parentOf(path)) !== "folder"))
      throw refuse(`${path} is not a file inside a folder`);
  const { files, history, edits, ...heading } = root;
  return { ...heading, entries, history: parts.flatMap((part) => part.history) };
}
