/** What is at one path: enough to compare it, and with the stored bytes, to make it again. */
import * as z from "zod/mini";
import { Count, Hash } from "../../../sync/record";

export const MAX_FILES = 200_000;
const MAX_LINK_CHARS = 4095;

/** Why baton holds no copy of something. */
export const Unkept = z.enum(["secret", "large", "special", "unreadable", "moved", "late", "crowded"]);
export type Unkept = z.infer<typeof Unkept>;

export const Copyable = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("folder") }),
  z.object({ kind: z.literal("link"), target: z.string().check(z.regex(/^[^\0]+$/), z.maxLength(MAX_LINK_CHARS)) }),
  z.object({
    kind: z.literal("file"),
    hash: Hash,
    size: Count,
    mode: Count.check(z.lte(0o777)),
    /** The user has deleted baton's copy of its bytes. */
    erased: z.optional(z.boolean()),
  }),
]);
export type Copyable = z.infer<typeof Copyable>;

/** Null where there is nothing. */
export const Version = z.nullable(
  z.union([Copyable, z.object({ kind: z.literal("unkept"), why: Unkept, stamp: z.string() })]),
);
export type Version = z.infer<typeof Version>;

export const Edit = z.object({
  path: z.string(),
  before: Version,
  after: Version,
  /** It was made between steps while a background process ran, so it is that process's or the user's. */
  isUnsure: z.optional(z.boolean()),
});
export type Edit = z.infer<typeof Edit>;

export const isExecutable = (mode: number): boolean => (mode & 0o100) !== 0;
export const isFolder = (version: Version): boolean => version?.kind === "folder";
/** The files whose bytes are stored. */
export const filesAmong = (versions: Version[]) =>
  versions.filter((version) => version?.kind === "file").filter(({ erased }) => !erased);

/** Of a file's mode only the executable bit counts, since the rest follows each device's umask. */
export function same(a: Version, b: Version): boolean {
  if (a?.kind === "file" && b?.kind === "file")
    return a.hash === b.hash && isExecutable(a.mode) === isExecutable(b.mode);
  if (a?.kind === "link" && b?.kind === "link") return a.target === b.target;
  if (a?.kind === "unkept" && b?.kind === "unkept") return a.stamp === b.stamp;
  return a?.kind === b?.kind;
}
