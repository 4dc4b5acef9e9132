/** What a folder's index knows of one path. */
import { constants } from "node:fs";
import type { Unkept, Version } from "../../../agent/history/version";
import { type Stamped, unkept } from "../../workspace/version";

/** A disk's clock may lag this far behind the system's. */
export const CLOCK_LAG_MS = 20;

export interface Seen extends Stamped {
  access: string | undefined;
  /** A file's SHA-256, once it has been read, or a link's target. */
  value: string | undefined;
  /** Where a file's copy is: in the store, or in git's objects under this id. */
  copy: "store" | (string & {}) | undefined;
  /** Why it has none. Unset, like `copy`, until a step needs one. */
  why: Unkept | undefined;
  /** It was read so soon after a write that another might not show in its stamp. */
  isRacy: boolean;
}

const { S_IFMT, S_IFREG, S_IFDIR, S_IFLNK } = constants;

export const isRegular = ({ mode }: Stamped): boolean => (mode & S_IFMT) === S_IFREG;
export const isDirectory = ({ mode }: Stamped): boolean => (mode & S_IFMT) === S_IFDIR;
export const isLink = ({ mode }: Stamped): boolean => (mode & S_IFMT) === S_IFLNK;

export function seenOf({ ino, size, mode, mtimeMs, ctimeMs }: Stamped, access: string | undefined): Seen {
  return {
    ino,
    size,
    mode,
    mtimeMs,
    ctimeMs,
    access,
    value: undefined,
    copy: undefined,
    why: undefined,
    isRacy: false,
  };
}

export const isUnchanged = (seen: Stamped, now: Stamped): boolean =>
  seen.ctimeMs === now.ctimeMs &&
  seen.mtimeMs === now.mtimeMs &&
  seen.ino === now.ino &&
  seen.size === now.size &&
  seen.mode === now.mode;

/** What the path holds, as far as that has been read, whether or not there is a copy. */
export function contentOf(seen: Seen): Version | undefined {
  const { size, value, access } = seen;
  const protection = { mode: seen.mode & 0o7777, ...(access && { access }) };
  if (isDirectory(seen)) return { kind: "folder", ...protection };
  if (value === undefined) return undefined;
  return isLink(seen) ? { kind: "link", target: value } : { kind: "file", hash: value, size, ...protection };
}

/** As an entry records it: a file counts as kept only if its copy is in the store. */
export function versionOf(seen: Seen | undefined): Version {
  if (!seen) return null;
  const isKept = !isRegular(seen) || seen.copy === "store";
  return (isKept && contentOf(seen)) || unkept(seen.why ?? (isRegular(seen) ? "ignored" : "special"), seen);
}
