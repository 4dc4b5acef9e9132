/** Collects the paths that were added, changed and deleted while one step ran, for its receipt. */
import type { Changes } from "../../task/records";
import type { Edit } from "../workspace/version";

/** Well within what one record may hold. */
const MAX_LISTED_CHARS = 1_000_000;

const isFile = (version: Edit["after"]): boolean => version !== null && version.kind !== "folder";

export class StepChanges {
  private readonly paths = new Map<string, { wasFile: boolean; isFile: boolean }>();
  private readonly shared = new Set<string>();
  private isWhole = true;

  /** `onEnd` is called when the step has ended, if its last look at the files succeeded. */
  constructor(readonly onEnd?: (changes: Changes) => void) {}

  /** `isShared`: another step that may write anywhere was running too. Undefined edits could not be seen. */
  add(edits: Edit[] | undefined, isShared: boolean): void {
    if (!edits) this.isWhole = false;
    for (const { path, before, after } of edits ?? []) {
      this.paths.set(path, { wasFile: this.paths.get(path)?.wasFile ?? isFile(before), isFile: isFile(after) });
      if (isShared) this.shared.add(path);
    }
  }

  /** What it has seen since it last did so. */
  take(): Changes {
    const changes: Changes = { added: [], changed: [], deleted: [], isWhole: this.isWhole };
    const shared: string[] = [];
    let chars = 0;
    for (const [path, { wasFile, isFile }] of this.paths) {
      if (!wasFile && !isFile) continue;
      chars += path.length;
      changes.isWhole &&= chars <= MAX_LISTED_CHARS;
      if (chars > MAX_LISTED_CHARS) break;
      changes[!wasFile ? "added" : isFile ? "changed" : "deleted"].push(path);
      if (this.shared.has(path)) shared.push(path);
    }
    this.paths.clear();
    this.shared.clear();
    return shared.length > 0 ? { ...changes, shared } : changes;
  }
}
