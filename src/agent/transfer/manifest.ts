/** The description of a workspace that an offer carries. One that arrives is trusted only after `parseManifest`. */
import * as z from "zod/mini";
import { utf8 } from "../../../sync/bytes";
import { decoded, Refusal } from "../../../sync/refusal";
import { isSecretPath } from "../../task/policy/paths";
import { isGitName, parentOf } from "./names";
import { Copyable, Edit, filesAmong, MAX_FILES } from "./version";

export const MAX_WORKSPACE_BYTES = 20 * 2 ** 30;
export const MAX_MANIFEST_BYTES = 128 * 1024 * 1024;
const MAX_NAME_BYTES = 255;

const isPlainName = (name: string): boolean =>
  !/^\.{0,2}$|\0/.test(name) &&
  !isGitName(name) &&
  utf8(name.replace(/\p{Cs}/gu, "?")).length <= MAX_NAME_BYTES &&
  // An escaped byte that stood for ASCII could smuggle in a slash or a dot.
  !/(?![\udc80-\udcff])\p{Cs}/u.test(name);

/** Nearly every path is made of such names, and needs no closer look. */
const ORDINARY = /^[\w@][\w.@-]{0,99}(?:\/[\w@][\w.@-]{0,99})*$/;

export const mayTravel = (path: string): boolean => ORDINARY.test(path) || path.split("/").every(isPlainName);

const Path = z.string().check(z.refine(mayTravel, "is not a path in the folder"));
export const ObjectId = z.string().check(z.regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/));
const RefName = z.string().check(z.regex(/^refs\/(heads|tags)\/[^\0- ]+$/));

export const Checkout = z.object({
  format: z.enum(["sha1", "sha256"]),
  /** Null when HEAD is detached. */
  branch: z.nullable(RefName),
  /** Null before the first commit. */
  head: z.nullable(ObjectId),
  /** How the index differs from HEAD. Mode 000000 is a removal. */
  staged: z.array(z.object({ path: Path, mode: z.string().check(z.regex(/^\d{6}$/)), id: ObjectId })),
  refs: z.record(RefName, ObjectId),
  /** Tracked files that git must not take for deleted: secret ones, and those excluded or marked skip-worktree. */
  absent: z.array(Path),
  shallow: z.array(ObjectId),
});
export type Checkout = z.infer<typeof Checkout>;

const Entry = z.object({ path: Path, version: Copyable });
type Entry = z.infer<typeof Entry>;

const Heading = z.object({
  /** What exists there and does not travel, so its absence here is no deletion. */
  stayed: z.array(z.string()),
  /** The exceptions: what the task deleted inside a folder that stayed. */
  gone: z.array(z.string()),
  git: z.optional(Checkout),
  /** What the task has changed so far, for diff and undo. */
  edits: z.array(z.extend(Edit, { path: z.union([Path, z.literal(".")]) })),
});
export type Manifest = z.infer<typeof Heading> & { entries: Entry[] };

export const versionsIn = (edits: Edit[]) => edits.flatMap(({ before, after }) => [before, after]);

/** Every content that a manifest refers to, with a path that has it. */
export function filesIn({ entries, edits }: Pick<Manifest, "entries" | "edits">) {
  const files = edits.flatMap((edit) =>
    filesAmong(versionsIn([edit])).map(({ hash, size }) => ({ hash, size, name: edit.path })),
  );
  for (const { path, version } of entries)
    if (version.kind === "file") files.push({ hash: version.hash, size: version.size, name: path });
  return files;
}

/** The heading, then a line for each entry. */
export const linesOf = ({ entries, ...heading }: Manifest): string[] =>
  [heading, ...entries].map((value) => JSON.stringify(value));

const refuse = (flaw: string) => new Refusal(`The list of files was refused: ${flaw}.`);

function parseLine<T>(schema: z.ZodMiniType<T>, line = "null"): T {
  const { data, error } = schema.safeParse(decoded("The list of files", () => JSON.parse(line)));
  if (!data) throw refuse(`${error?.issues[0]?.path.join(".")} ${error?.issues[0]?.message}`);
  return data;
}

/** A line that `earlier` has too is not parsed again. */
export function parseManifest(
  [first, ...lines]: string[],
  earlier?: { lines: string[]; manifest: Manifest },
): Manifest {
  if (lines.length > MAX_FILES) throw refuse(`it is over the limit of ${MAX_FILES} files`);
  const known = new Map(earlier?.manifest.entries.map((entry, at) => [earlier.lines[at + 1], entry]));
  const kinds = new Map<string, string>();
  let bytes = 0;
  const entries = lines.map((line) => {
    const old = known.get(line);
    const entry = old ?? parseLine(Entry, line);
    const { path, version } = entry;
    const parent = parentOf(path);
    if (kinds.has(path)) throw refuse(`it names ${path} twice`);
    if (parent && kinds.get(parent) !== "folder") throw refuse(`${path} is not inside a folder`);
    if (!old && version.kind !== "folder" && isSecretPath(path)) throw refuse(`${path} is a secret file`);
    kinds.set(path, version.kind);
    if (version.kind === "file") bytes += version.size;
    return entry;
  });
  if (bytes > MAX_WORKSPACE_BYTES) throw refuse(`it is over the limit of ${MAX_WORKSPACE_BYTES / 2 ** 30} GB`);
  const heading = parseLine(Heading, first);
  for (const { path, after } of heading.edits)
    if (isSecretPath(path) || (path === "." && after?.kind !== "unkept")) throw refuse(`it may not change ${path}`);
  return { ...heading, entries };
}
