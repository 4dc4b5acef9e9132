/** What is stored while steps run in a folder, so that their changes are still found after a crash. */
import { mkdirSync, utimes, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod/mini";
import { lstatIfPresent } from "../../os/fs";
import type { Author } from "./attribution";
import type { Outline } from "./folder-index";
import { UNLISTED } from "./scan-result";

export const HEARTBEAT_MS = 50;
/** A change made this long after the last heartbeat is no longer the step's. */
export const CRASH_GRACE_MS = 200;

const maybe = z.optional;
const Paths = z.array(z.string());

const Marker = z.object({
  authors: z.array(
    z.object({
      task: z.string(),
      workspace: z.string(),
      start: z.number(),
      role: z.enum(["step", "agent", "background"]),
      position: z.object({ turn: maybe(z.string()), step: maybe(z.string()) }),
      only: maybe(Paths),
      gitDir: maybe(z.string()),
      footprint: maybe(z.object({ changes: Paths, isClosed: z.boolean(), isConfined: z.boolean() })),
    }),
  ),
  omitted: z.array(z.tuple([z.string(), z.enum(["ignored", "git", "private", "special", "unreadable"])])),
  unlisted: z._default(z.array(z.tuple([z.string(), z.enum([...UNLISTED, "ignored"])])), []),
});

export function markerOf(authors: Author[], { omitted, unlisted }: Outline): string | undefined {
  if (authors.length === 0) return undefined;
  return JSON.stringify({
    authors: authors.map((author) => ({
      ...author,
      position: author.position(),
      only: author.only && [...author.only],
    })),
    ...(authors.every(({ only }) => only) ? { omitted: [] } : { omitted: [...omitted], unlisted: [...unlisted] }),
  });
}

export function readMarker(json: string): { authors: Author[]; outline: Outline } {
  const { authors, omitted, unlisted } = Marker.parse(JSON.parse(json));
  return {
    authors: authors.map((author) => ({
      ...author,
      position: () => author.position,
      only: author.only && new Set(author.only),
    })),
    outline: { omitted: new Map(omitted), unlisted: new Map(unlisted) },
  };
}

/** A file whose time says how long the daemon lived. A missed beat only makes undo more careful. */
export class Heartbeat {
  private exists = false;

  constructor(private readonly file: string) {}

  /** The last moment at which a step of the daemon that died can have written. */
  deadline(authors: Author[]): number {
    return Math.max(lstatIfPresent(this.file)?.mtimeMs ?? 0, ...authors.map(({ start }) => start)) + CRASH_GRACE_MS;
  }

  beat(): void {
    if (this.exists) return utimes(this.file, new Date(), new Date(), () => {});
    try {
      mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
      writeFileSync(this.file, "");
      this.exists = true;
    } catch {
      // The disk is full. The next beat tries again.
    }
  }
}
