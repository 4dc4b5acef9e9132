/** Turns what a look at a folder finds into entries of its log, each with the author that the evidence allows. */
import type { Doubt, Edit, LocalEntry } from "../../../agent/history/edits";
import { covers, parentsOf } from "../../os/file-names";
import { ifAccessible } from "../../os/fs";
import type { IgnoreFile } from "../../workspace/ignore-file";
import { isRebuilt } from "../../workspace/scope";
import { lstatWithin, unkept } from "../../workspace/version";
import { isIgnored } from "../../workspace/walk";
import type { Storage } from "../store/storage";
import { type Author, attribute, LONG_STEP_MS, type Verdict } from "./attribution";
import { Copies } from "./copies";
import { type Difference, FolderIndex, type Refresh } from "./folder-index";
import { Outputs } from "./outputs";

export interface Recording extends Author {
  /** It stands for the writer, which logs its own entry. Only the folders around its own need to know of it. */
  isWrite?: boolean;
  /** Told each of its edits. `isShared`: another step of the same task may have made it. */
  onEdits?(edits: Edit[], isShared: boolean): void;
}

/** What is known about the time in which some differences arose. */
export interface Evidence {
  /** When the steps ended, if that was before this look. */
  end?: number;
  /** A crash ended them, so what changed after `end` is not theirs. */
  hasCrashed?: boolean;
  /** The running commands have gone to sleep, so they may last long enough for the user to write. */
  isWaiting?: boolean;
  /** None of the daemon's processes has run since the last look. */
  wasIdle?: boolean;
}

export const newId = (): string => crypto.getRandomValues(new Uint8Array(8)).toHex();

const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

export class Recorder {
  readonly index: FolderIndex;
  readonly copies: Copies;
  readonly outputs = new Outputs();
  private unsaved: { task: string; entry: LocalEntry }[] = [];

  constructor(
    private readonly workspace: string,
    private readonly storage: Storage,
  ) {
    this.index = new FolderIndex(workspace, storage);
    this.copies = new Copies(this.index, storage);
  }

  /** Differences that none of `running` can account for are the user's, and need no entry. */
  async record({ differences, omittedBefore }: Refresh, running: Recording[], evidence: Evidence = {}): Promise<void> {
    if (running.length === 0) return;
    const verdictOn = (path: string) => this.verdictOn(path, running, evidence);
    const isOurs = (path: string) => verdictOn(path)?.authors.some(({ workspace }) => workspace === this.workspace);
    // A file that turns up where the last scan did not look may have been there all along.
    const isNamed = (path: string) => running.some(({ only }) => only?.has(this.absolute(path)));
    const isNews = ({ path, old }: Difference) => old || !covers(omittedBefore, path) || isNamed(path);
    const own = differences.filter((difference) => isOurs(difference.path) && isNews(difference));
    const edits = await this.copies.editsOf(own, Math.min(...running.map(({ start }) => start)));
    const rules = new Map<string, IgnoreFile>();
    for (const edit of edits) {
      const mayBeLeftOut = isNamed(edit.path) || covers(omittedBefore, edit.path);
      if (mayBeLeftOut && this.isLeftOut(edit.path, rules)) edit.isLocal = true;
    }
    if (omittedBefore !== this.index.omitted)
      edits.push(...(await this.vanished(omittedBefore, differences, verdictOn)));

    const groups = new Map<Recording, Edit[]>();
    const shared = new Set<Edit>();
    for (const edit of edits) {
      const { authors = [], doubt } = verdictOn(edit.path) ?? {};
      const doubted = this.withDoubt(edit, doubt, evidence);
      if (authors.length > 1) shared.add(doubted);
      for (const author of authors) groups.getOrInsert(author, []).push(doubted);
    }
    const logged = new Map<string, Set<Edit>>();
    for (const [author, all] of groups) {
      if (author.workspace !== this.workspace) continue;
      const done = logged.getOrInsert(author.task, new Set());
      const edits = all.filter((edit) => !done.has(edit) && done.add(edit));
      const entry = { id: newId(), ...author.position(), at: Date.now(), edits };
      const kind = evidence.wasIdle ? "other" : "step";
      if (edits.length > 0) this.log(author.task, { ...entry, kind, changes: evidence.wasIdle ? [] : edits });
      if (evidence.wasIdle) continue;
      for (const [isShared, some] of Map.groupBy(all, (edit) => shared.has(edit))) author.onEdits?.(some, isShared);
    }
  }

  log(task: string, entry: LocalEntry): void {
    this.unsaved.push({ task, entry });
  }

  get hasUnsaved(): boolean {
    return this.unsaved.length > 0;
  }

  /** Stores the index and the new entries in one transaction, with whatever `also` writes. */
  save(also?: () => void, isRepeatable = false): void {
    const { store, log } = this.storage;
    const saveIndex = this.index.save();
    store.commit(() => {
      for (const { task, entry } of this.unsaved) log.add({ task, folder: this.workspace }, entry);
      also?.();
      saveIndex();
    }, isRepeatable);
    this.unsaved = [];
  }

  private absolute(path: string): string {
    return this.workspace.replace(/\/?$/, "/") + path;
  }

  private verdictOn(path: string, running: Recording[], { end = Date.now(), isWaiting }: Evidence) {
    return attribute(this.absolute(path), running, ({ start }) => !!isWaiting || end - start > LONG_STEP_MS);
  }

  /** A deletion's time is that of the innermost folder that is left. */
  private withDoubt(edit: Edit, doubt: Doubt | undefined, { end = 0, hasCrashed }: Evidence): Edit {
    const statsOf = (path: string) => ifAccessible(() => lstatWithin(this.workspace, path));
    const changedAt = () => [edit.path, ...parentsOf(edit.path).reverse(), "."].map(statsOf).find(Boolean)?.ctimeMs;
    if (hasCrashed && (changedAt() ?? Infinity) > end) return { ...edit, doubt: "late" };
    return doubt ? { ...edit, doubt } : edit;
  }

  private isLeftOut(path: string, rules: Map<string, IgnoreFile>): boolean {
    const { index, workspace } = this;
    return index.isPrivate(path) || (!index.trackedButIgnored.has(path) && isIgnored(workspace, path, rules));
  }

  /** The ignored files and the repositories that a step has deleted. Only a file that was held open has a copy. */
  private async vanished(
    before: Refresh["omittedBefore"],
    differences: Difference[],
    verdictOn: (path: string) => Verdict<Recording> | undefined,
  ): Promise<Edit[]> {
    const { omitted } = this.index;
    const appeared = [...omitted.keys()].filter((path) => !before.has(path));
    for (const path of appeared) {
      const task = verdictOn(path)?.authors[0]?.task;
      if (task && !this.index.files.has(path)) this.outputs.makers.set(path, task);
    }
    const moved = new Set(appeared.map(baseName));
    const known = new Set(differences.flatMap(({ path, old }) => (old ? path : [])));
    const edits: Edit[] = [];
    for (const [path, why] of before) {
      if (omitted.has(path) || (why !== "ignored" && why !== "git") || known.has(path) || isRebuilt(path)) continue;
      const [author] = verdictOn(path)?.authors ?? [];
      const isGone = !ifAccessible(() => lstatWithin(this.workspace, path)) && !moved.has(baseName(path));
      if (!isGone || !author || this.outputs.makers.get(path) === author.task) continue;
      const rescued = await this.copies.openFiles.rescue(path);
      edits.push({
        path,
        before: rescued ?? unkept(why === "git" ? "repository" : "ignored"),
        after: null,
        isLocal: true,
      });
    }
    return edits;
  }
}
