/**
 * A folder that the target lacks is built whole among the staged files, and goes into place with one rename. That is
 * only a short cut: whatever stands in its way, it is taken apart into files named by their hash, like all the others.
 */
import { chmodSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { nameOf, onDisk, parentOf, rawPath } from "../../os/file-names";
import { hasCode, lstatIfPresent, nearestExisting } from "../../os/fs";
import { mayMove } from "../../workspace/apply-edits";
import { digest, type Edit, isFolder, statsIn } from "../../workspace/version";
import { discard } from "../staging";
import type { Seat } from "./download";

/** Under macOS's limit. A path may be longer here than it will be in the workspace. */
const MAX_BUILT_PATH_BYTES = 1000;

export class Prefab {
  /** The outermost new folders, each built under its number in this list. "" is the workspace itself. */
  readonly roots: string[] = [];
  /** By path in the workspace: where a new file is to be written. */
  readonly seats = new Map<string, Seat>();
  private readonly folders = new Map<string, string>();
  private readonly site: string;
  private readonly objects: string;

  constructor(incoming: string) {
    this.site = join(incoming, "folders");
    this.objects = join(incoming, "objects");
  }

  /** All that it may have written. */
  get paths(): (string | Buffer)[] {
    const folders = [this.site, ...this.folders.values()].map(rawPath);
    return [...folders, ...this.seats.values().map(({ file }) => file)];
  }

  /** Makes the new folders, still empty. `edits` name each folder before what it holds. */
  async layOut(workspace: string, edits: Edit[]): Promise<void> {
    const room = MAX_BUILT_PATH_BYTES - Buffer.byteLength(`${this.site}/${edits.length}/`);
    if (edits.some(({ path }) => 3 * path.length > room && Buffer.byteLength(path) > room)) return;
    mkdirSync(this.site, { recursive: true, mode: 0o700 });
    if (!mayMove(this.site, nearestExisting(workspace))) return;
    const make = (path: string, place = `${this.site}/${this.roots.push(path) - 1}`) => {
      mkdirSync(rawPath(place));
      this.folders.set(path, place);
    };
    if (!lstatIfPresent(workspace)) make("");
    for (const { path, before, after } of edits) {
      if (isTimeToYield()) await yieldToLoop();
      if (before) continue;
      const parent = this.folders.get(parentOf(path));
      const place = parent && `${parent}/${path.slice(path.lastIndexOf("/") + 1)}`;
      if (isFolder(after)) make(path, place);
      else if (place && after?.kind === "file") this.seats.set(path, { file: rawPath(place), mode: after.mode });
    }
  }

  /** Moves what was built into place. Returns the folders that this made, and the edits that are still to be done. */
  async install(workspace: string, roots: string[], edits: Edit[]): Promise<{ made: Set<string>; left: Edit[] }> {
    const made = new Set(roots.filter((root, at) => moveFolder(`${this.site}/${at}`, workspace, root)));
    await this.dismantle();
    const stored = new Set(readdirSync(this.objects));
    const left = edits.filter(({ path, before, after }) => {
      if (before || !(made.has(path) || made.has(parentOf(path)))) return true;
      if (isFolder(after)) made.add(path);
      return after?.kind === "file" ? stored.has(after.hash) : !isFolder(after);
    });
    return { made, left };
  }

  /** May be repeated. What a crash cut short gets a hash that nothing asks for. */
  async dismantle(): Promise<void> {
    const folders = lstatIfPresent(this.site) ? [this.site] : [];
    for (const folder of folders)
      for (const name of readdirSync(rawPath(folder), { encoding: "buffer" })) {
        const path = `${folder}/${nameOf(Buffer.from(name))}`;
        const file = rawPath(path);
        if (lstatIfPresent(file)?.isDirectory()) {
          folders.push(path);
          continue;
        }
        chmodSync(file, 0o600);
        renameSync(file, join(this.objects, (await digest(file)).hash));
      }
    if (folders.length > 0) await discard(this.site);
  }
}

/** False if it was moved before a crash, if its place is taken, or if it cannot be moved there. */
function moveFolder(built: string, workspace: string, root: string): boolean {
  const [top, path] = root ? [workspace, root] : [dirname(workspace), basename(workspace)];
  const above = parentOf(path);
  const isOpen = !above || statsIn(top, above)?.isDirectory();
  if (!isOpen || lstatIfPresent(onDisk(top, path)) || !mayMove(built, onDisk(top, above))) return false;
  try {
    renameSync(built, onDisk(top, path));
    return true;
  } catch (error) {
    if (hasCode(error, "EXDEV", "ENOTEMPTY", "EEXIST", "ENOTDIR", "EPERM", "EBUSY")) return false;
    throw error;
  }
}
