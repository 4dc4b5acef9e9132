/** The sandbox and the history both read every folder before a first command. The second to come takes the first's listing. */
import { type Dirent, readdirSync, type Stats } from "node:fs";
import { isRacy } from "./version";

const KEPT_MS = 30_000;

const listings = new Map<string, { ino: number; ctimeMs: number; entries: Dirent[] }>();
let expiry: Timer | undefined;

/** `stats` are the folder's, taken just now. Its ctime changes with every name in it. */
export function sharedListing(folder: string, { ino, ctimeMs }: Stats): Dirent[] {
  const known = listings.get(folder);
  if (known && listings.delete(folder) && known.ino === ino && known.ctimeMs === ctimeMs) return known.entries;
  const isSettled = !isRacy({ ctimeMs });
  const entries = readdirSync(folder, { withFileTypes: true });
  if (!isSettled) return entries;
  if (expiry) expiry.refresh();
  else expiry = setTimeout(() => listings.clear(), KEPT_MS).unref();
  listings.set(folder, { ino, ctimeMs, entries });
  return entries;
}
