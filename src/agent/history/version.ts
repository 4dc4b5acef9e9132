/** What is at one path: enough to compare it, and with the stored bytes, to make it again. */
import * as z from "zod/mini";
import { Count, Hash } from "../../../sync/record";

export const MAX_FILES = 200_000;
const MAX_LINK_CHARS = 4095;

export const Content = z.object({ hash: Hash, size: Count });
export type Content = z.infer<typeof Content>;

/** Why baton holds no copy of something. */
export const Unkept = z.enum([
  "secret",
  "large",
  "full",
  "ignored",
  "repository",
  "special",
  "unreadable",
  "moved",
  "late",
  "crowded",
]);
export type Unkept = z.infer<typeof Unkept>;

const Mode = Count.check(z.lte(0o7777));

/** An owner, group or ACL other than a new file's. It means something only on the device that read it. */
const access = z.optional(z.string());

export const Copyable = z.discriminatedUnion("kind", [
  /** A phone's folders have no mode, nor have those that version 0.2.0 recorded. */
  z.object({ kind: z.literal("folder"), mode: z.optional(Mode), access }),
  z.object({ kind: z.literal("link"), target: z.string().check(z.regex(/^[^\0]+$/), z.maxLength(MAX_LINK_CHARS)) }),
  z.object({
    kind: z.literal("file"),
    ...Content.shape,
    mode: Mode,
    access,
    /** In a manifest: the sender no longer has its bytes. */
    erased: z.optional(z.boolean()),
  }),
]);
export type Copyable = z.infer<typeof Copyable>;
export type FileVersion = Extract<Copyable, { kind: "file" }>;

/** Null where there is nothing. */
export const Version = z.nullable(
  z.union([Copyable, z.object({ kind: z.literal("unkept"), why: Unkept, stamp: z.string() })]),
);
export type Version = z.infer<typeof Version>;

export const isExecutable = (mode: number): boolean => (mode & 0o100) !== 0;
export const isFolder = (version: Version): boolean => version?.kind === "folder";
export const isFile = (version: Version): version is FileVersion => version?.kind === "file";

/** For comparing across devices: of a mode only the executable bit counts, since the rest follows each one's umask. */
export function same(a: Version, b: Version): boolean {
  if (isFile(a) && isFile(b)) return a.hash === b.hash && isExecutable(a.mode) === isExecutable(b.mode);
  if (a?.kind === "link" && b?.kind === "link") return a.target === b.target;
  if (a?.kind === "unkept" && b?.kind === "unkept") return a.stamp === b.stamp;
  return a?.kind === b?.kind;
}

/** Undefined for what has no permissions, or none that are known. */
export const protectionOf = (version: Version) =>
  (version?.kind === "file" || version?.kind === "folder") && version.mode !== undefined
    ? { mode: version.mode, access: version.access }
    : undefined;

/** Whether both are files, or both folders, and their modes, owners or ACLs differ. */
export function differsInProtection(a: Version, b: Version): boolean {
  const [ours, theirs] = [protectionOf(a), protectionOf(b)];
  return a?.kind === b?.kind && !!ours && !!theirs && (ours.mode !== theirs.mode || ours.access !== theirs.access);
}

export const identical = (a: Version, b: Version): boolean => same(a, b) && !differsInProtection(a, b);

/** `version`, with the permissions of `other` if that is of the same kind. */
export const protectedLike = <V extends Version>(version: V, other: Version): V =>
  version && version.kind === other?.kind ? { ...version, ...protectionOf(other) } : version;

/** Whether both are known only by their stamps, and are one file that at most was renamed, which changes its ctime. */
export function isSameInode(a: Version, b: Version): boolean {
  const [ours, theirs] = [a, b].map((one) => one?.kind === "unkept" && /^(.+) \S+$/.exec(one.stamp)?.[1]);
  return !!ours && ours === theirs;
}
