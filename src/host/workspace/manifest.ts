/** The description of a workspace that an offer carries. One that arrives is trusted only after `parseManifest`. */
import { join } from "node:path";
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import { isSecretPath } from "../../task/paths";
import type { Home } from "../home";
import { isGitName, parentsOf, rawPath } from "./names";
import { Copyable, Edit, filesAmong, MAX_FILES } from "./version";

export const MAX_WORKSPACE_BYTES = 20 * 2 ** 30;
export const MAX_MANIFEST_BYTES = 128 * 1024 * 1024;
const MAX_NAME_BYTES = 255;

const isPlainName = (name: string): boolean =>
  !/^\.{0,2}$|\0/.test(name) &&
  !isGitName(name) &&
  Buffer.byteLength(rawPath(name)) <= MAX_NAME_BYTES &&
  // An escaped byte that stood for ASCII could smuggle in a slash or a dot.
  !/(?![\udc80-\udcff])\p{Cs}/u.test(name);

const Path = z.string().check(z.refine((path) => path.split("/").every(isPlainName), "is not a path in the folder"));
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
  /** Tracked files that git must not take for deleted: secret ones, and those marked skip-worktree. */
  absent: z.array(Path),
  shallow: z.array(ObjectId),
});
export type Checkout = z.infer<typeof Checkout>;

export const Manifest = z.object({
  entries: z.array(z.object({ path: Path, version: Copyable })).check(z.maxLength(MAX_FILES)),
  /** What exists there and does not travel, so its absence here is no deletion. */
  stayed: z.array(z.string()),
  /** The exceptions: what the task deleted inside a folder that stayed. */
  gone: z.array(z.string()),
  git: z.optional(Checkout),
  /** What the task has changed so far, for diff and undo. */
  edits: z.array(z.extend(Edit, { path: z.union([Path, z.literal(".")]) })),
});
export type Manifest = z.infer<typeof Manifest>;

export const stagingOf = (home: Home, task: string): string => join(home.task(task), "staging");

/** An offer's manifest stays on the device that made it: it says what the folder held when the task left. */
export const offeredFile = (home: Home, task: string, hash: string): string =>
  join(stagingOf(home, task), "offered", hash);

export const versionsIn = (edits: Edit[]) => edits.flatMap(({ before, after }) => [before, after]);

export function parseManifest(json: string): Manifest {
  const refuse = (flaw: string) => new Refusal(`The list of files was refused: ${flaw}.`);
  const { data: manifest, error } = Manifest.safeParse(JSON.parse(json));
  if (!manifest) throw refuse(`${error?.issues[0]?.path.join(".")} ${error?.issues[0]?.message}`);
  const kinds = new Map<string, string>();
  for (const { path, version } of manifest.entries) {
    const parent = parentsOf(path).at(-1);
    if (kinds.has(path)) throw refuse(`it names ${path} twice`);
    if (parent && kinds.get(parent) !== "folder") throw refuse(`${path} is not inside a folder`);
    if (version.kind !== "folder" && isSecretPath(path)) throw refuse(`${path} is a secret file`);
    kinds.set(path, version.kind);
  }
  for (const { path, after } of manifest.edits)
    if (isSecretPath(path) || (path === "." && after?.kind !== "unkept")) throw refuse(`it may not change ${path}`);
  const files = filesAmong(manifest.entries.map(({ version }) => version));
  if (files.reduce((sum, { size }) => sum + size, 0) > MAX_WORKSPACE_BYTES)
    throw refuse(`it is over the limit of ${MAX_WORKSPACE_BYTES / 2 ** 30} GB`);
  return manifest;
}
