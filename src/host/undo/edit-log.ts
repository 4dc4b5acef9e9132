/** The append-only log of a task's file changes, and the object folder with the bytes before and after each. */
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { net } from "../../agent/transfer/edits";
import { writeAtomically } from "../os/fs";
import { hasObject } from "../workspace/objects";
import { Edit, filesAmong, type Version } from "../workspace/version";
import { AppendLog } from "./append-log";
import { type Baseline, SLACK_BYTES } from "./baseline";

const filesOf = (edits: Edit[]) => filesAmong(edits.flatMap(({ before, after }) => [before, after]));

export class EditLog {
  private readonly log: AppendLog<Edit>;
  /** How many more bytes may be stored before those that no change needs are deleted. */
  private bytesUntilCleanup = SLACK_BYTES;

  constructor(
    file: string,
    private readonly objects: string,
  ) {
    this.log = new AppendLog(file, Edit);
  }

  /** In order of path. */
  read(): Edit[] {
    return net(this.log.read());
  }

  add(edits: Edit[], source: Baseline): void {
    if (this.bytesUntilCleanup < 0) this.keepOnly(this.read());
    for (const file of filesOf(edits)) {
      if (hasObject(this.objects, file)) continue;
      writeAtomically(join(this.objects, file.hash), source.bytesOf(file));
      this.bytesUntilCleanup -= file.size;
    }
    this.log.add(edits);
  }

  addUncopied(edit: Edit): void {
    this.log.add([edit]);
  }

  replace(edits: Edit[]): void {
    mkdirSync(this.objects, { recursive: true, mode: 0o700 });
    this.log.replace(edits);
  }

  dropOutputs(): void {
    const erase = (version: Version) => (version?.kind === "file" ? { ...version, erased: true } : version);
    this.keepOnly(this.read().map((edit) => ({ ...edit, after: erase(edit.after) })));
  }

  /** Undo and diff need a file's first and last versions, and none of those between. */
  private keepOnly(edits: Edit[]): void {
    const files = filesOf(edits);
    const needed = new Set(files.map(({ hash }) => hash));
    this.log.replace(edits);
    for (const name of readdirSync(this.objects)) if (!needed.has(name)) rmSync(join(this.objects, name));
    this.bytesUntilCleanup = files.reduce((sum, { size }) => sum + size / 2, SLACK_BYTES);
  }
}
