/** Turns what a look at a folder finds into entries of its log, each with the author that the evidence allows. */
import { type Doubt, type Edit, isOfFolder, type LocalEntry } from "../../../agent/history/edits";
import { isSameInode, type Unkept, type Version } from "../../../agent/history/version";
import { covers, parentsOf } from "../../os/file-names";
import { ifAccessible } from "../../os/fs";
import { isBuildOutput } from "../../workspace/generated";
import type { IgnoreFile } from "../../workspace/ignore-file";
import { lstatWithin, unkept } from "../../workspace/version";
import { isIgnored } from "../../workspace/walk";
import type { Storage } from "../store/storage";
import { type Author, attribute, names, type Verdict } from "./attribution";
import { Copies, isOlder } from "./copies";
import { type Difference, FolderIndex, type Outline, type Refresh } from "./folder-index";
import { Outputs } from "./outputs";
import { RepositoryCopies } from "./repository-copies";
import type { Unlisted } from "./scan-result";
import { isRegular } from "./seen";

export interface Recording extends Author {
  /** It stands for the writer, which logs its own entry. Only the folders around its own need to know of it. */
  isWrite?: boolean;
  /** Told each of its edits. `isShared`: another step of the same task may have made it. */
  onEdits?(edits: Edit[], isShared: boolean): void;
  /** Told each file that it may have written, also one that gets no edit, such as a build's output. */
  onWritten?(path: string): void;
}

/** What is known about the time in which some differences arose. */
export interface Evidence {
  /** When the steps ended, if that was before this look. */
  end?: number;
  /** A crash ended them, so what changed after `end` is not theirs. */
  hasCrashed?: boolean;
  /** None of the daemon's processes has run since the last look. */
  wasIdle?: boolean;
}

export const newId = (): string => crypto.getRandomValues(new Uint8Array(8)).toHex();

const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** Why there is no copy of what a scan does not list, for those whose loss is worth telling. */
const LACKS: Partial<Record<Unlisted, Unkept>> = {
  git: "repository",
  secret: "secret",
  crowded: "ignored",
  worktree: "ignored",
};

const gitDirsIn = ({ unlisted }: Outline): string[] =>
  [...unlisted].flatMap(([path, why]) => (why === "git" && path.isWellFormed() ? path : []));

export class Recorder {
  readonly index: FolderIndex;
  readonly copies: Copies;
  private readonly repositories: RepositoryCopies;
  readonly outputs: Outputs;
  /** The secret files that no scan lists, as they were when the latest command began. */
  private secrets = new Map<string, Version>();
  private unsaved: { task: string; entry: LocalEntry }[] = [];

  constructor(
    private readonly workspace: string,
    private readonly storage: Storage,
  ) {
    this.index = new FolderIndex(workspace, storage);
    this.copies = new Copies(this.index, storage);
    this.repositories = new RepositoryCopies(workspace, storage);
    this.outputs = new Outputs(workspace);
  }

  /**
   * Has a copy of each repository that the task did not make, and the stamp of each ignored secret file. `more` are
   * `.git` folders that no scan has found. `isAlone`: no step is running here.
   */
  keepUnlisted(task: string, more: string[], isAlone: boolean): Promise<void> {
    this.secrets = this.unlistedSecrets();
    const gitDirs = [...this.gitDirsOf(this.index.outline), ...more];
    return this.repositories.keep(
      gitDirs.filter((path) => !this.outputs.covers(task, path)),
      isAlone,
    );
  }

  /** Differences that none of `running` can account for are the user's, and need no entry. */
  async record({ differences, before }: Refresh, running: Recording[], evidence: Evidence = {}): Promise<void> {
    if (running.length === 0) return;
    const { index, outputs } = this;
    for (const { task, start } of evidence.wasIdle ? [] : running)
      outputs.noteStep(task, start, evidence.end ?? Date.now());
    const since = Math.min(...running.map(({ start }) => start));
    const linked = new Set(
      differences.flatMap(({ path, stats }) => (stats && isRegular(stats) && stats.nlink > 1 ? path : [])),
    );
    const verdictOn = (path: string): Verdict<Recording> | undefined => {
      const verdict = attribute(this.absolute(path), running);
      // A command can write a file by another of its names.
      return verdict?.doubt === "unnamed" && linked.has(path) ? { ...verdict, doubt: "long" } : verdict;
    };
    const makerOf = (path: string) => {
      const { authors = [], doubt } = verdictOn(path) ?? {};
      return evidence.wasIdle || doubt === "shared" || doubt === "unnamed" ? undefined : authors[0]?.task;
    };
    const isWritten = (path: string) => running.some(({ only }) => only?.has(this.absolute(path)));
    if (before.omitted !== index.omitted) this.noteMakers(before, differences, since, makerOf);

    const own: Difference[] = [];
    const [local, incidental, rules] = [new Set<string>(), new Set<string>(), new Map<string, IgnoreFile>()];
    for (const difference of differences) {
      const { path, old, now } = difference;
      const { authors = [] } = verdictOn(path) ?? {};
      // A file that turns up where the last scan did not look may have been there all along.
      const isNews = old || !covers(before.unlisted, path) || isWritten(path);
      if (!isNews || !authors.some(({ workspace }) => workspace === this.workspace)) continue;
      if (now && isRegular(now))
        for (const author of authors) if (author.workspace === this.workspace) author.onWritten?.(path);
      if (this.isLeftOut(difference, before, isWritten(path), rules)) local.add(path);
      const task = makerOf(path);
      const isOutput =
        task && local.has(path) && !isWritten(path) && (outputs.covers(task, path) || isBuildOutput(path));
      // What was moved in may be the user's, and is recorded as any other file.
      const isMade = task && (old ? outputs.has(task, old) : !isOlder(difference, since));
      const isNamed = () => authors.some((author) => names(author, this.absolute(path)));
      if (local.has(path) && !isWritten(path) && this.isIncidental(difference) && !isNamed()) incidental.add(path);
      if (task && now && isOutput && (isMade || incidental.has(path))) outputs.versions.set(now, task);
      if (!isOutput || !isMade) own.push(difference);
    }
    const found = await this.copies.editsOf(own, since);
    for (const edit of found) if (local.has(edit.path)) edit.isLocal = true;
    for (const difference of own) {
      const { path, old, now } = difference;
      const task = now?.why && makerOf(path);
      if (task && (outputs.has(task, old) || !isOlder(difference, since))) outputs.versions.set(now, task);
    }
    const destroyed = await this.destroyed(before, running, verdictOn);
    for (const { edits, isIncidental } of destroyed.values())
      for (const { path } of isIncidental ? edits : []) incidental.add(path);
    const gone = before.unlisted === index.unlisted ? [] : await this.vanished(before, verdictOn);
    const lost = [
      ...gone.filter(({ path }) => !destroyed.has(path)),
      ...[...destroyed.values()].flatMap(({ edits }) => edits),
      ...(before.unlisted === index.unlisted ? [] : this.movedSecrets(before, [...found, ...gone])),
    ];
    // A folder that is in the index for a named file's sake would pass for one that can be restored.
    const lostPaths = new Set(lost.map(({ path }) => path));
    const edits = found.filter((edit) => !(lostPaths.has(edit.path) && isOfFolder(edit)));
    const held = new Set(lost.length > 0 ? edits.map(({ path }) => path) : []);
    for (const edit of lost) if (!held.has(edit.path)) edits.push(edit);

    const groups = new Map<Recording, Edit[]>();
    const [shared, quiet] = [new Set<Edit>(), new Set<Edit>()];
    for (const edit of edits) {
      const { authors = [], doubt } = verdictOn(edit.path) ?? {};
      const doubted = this.withDoubt(edit, doubt, evidence);
      if (incidental.has(edit.path)) quiet.add(doubted);
      // One step is an author in each of the folders that it may write.
      if (authors.some(({ position }) => position !== authors[0]?.position)) shared.add(doubted);
      for (const author of authors) groups.getOrInsert(author, []).push(doubted);
    }
    const logged = new Map<string, Set<Edit>>();
    for (const [author, all] of groups) {
      if (author.workspace !== this.workspace) continue;
      const done = logged.getOrInsert(author.task, new Set());
      const edits = all.filter((edit) => !done.has(edit) && done.add(edit));
      const entry = { id: newId(), ...author.position(), at: Date.now(), edits };
      const kind = evidence.wasIdle ? "other" : "step";
      const told = (some: Edit[]) => (quiet.size > 0 ? some.filter((edit) => !quiet.has(edit)) : some);
      const changes = evidence.wasIdle || author.gitDir ? [] : told(edits);
      if (edits.length > 0) this.log(author.task, { ...entry, kind, changes });
      if (evidence.wasIdle) continue;
      for (const [isShared, some] of Map.groupBy(told(all), (edit) => shared.has(edit)))
        author.onEdits?.(some, isShared);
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

  /** A deletion's time is that of the innermost folder that is left. */
  private withDoubt(edit: Edit, doubt: Doubt | undefined, { end = 0, hasCrashed }: Evidence): Edit {
    const statsOf = (path: string) => ifAccessible(() => lstatWithin(this.workspace, path));
    const changedAt = () => [edit.path, ...parentsOf(edit.path).reverse(), "."].map(statsOf).find(Boolean)?.ctimeMs;
    if (hasCrashed && (changedAt() ?? Infinity) > end) return { ...edit, doubt: "late" };
    return doubt ? { ...edit, doubt } : edit;
  }

  /** Whether the path is ignored or private. The scans before and after say so, unless they differ or did not see it. */
  private isLeftOut(
    { path, old, now }: Difference,
    before: Outline,
    isWritten: boolean,
    rules: Map<string, IgnoreFile>,
  ): boolean {
    const { index, workspace } = this;
    if (index.isPrivate(path)) return true;
    const [was, is] = [covers(before.omitted, path), covers(index.omitted, path)];
    if (index.trackedButIgnored.has(path) || !(isWritten || (old ? was : is))) return false;
    return (!isWritten && (is || !now)) || isIgnored(workspace, path, rules);
  }

  /**
   * Whether it is an ignored file's change of the kind that every build or test run makes. `restore` has what such a
   * change replaced, but it is no part of the task's diff. The removal of a whole ignored folder is not one.
   */
  private isIncidental({ path, old, now }: Difference): boolean {
    if (path.endsWith(".log")) return !!old && !!now && now.size > old.size;
    return isBuildOutput(path) && (!!now || covers(this.index.omitted, path));
  }

  private noteMakers(
    before: Outline,
    differences: Difference[],
    since: number,
    makerOf: (path: string) => string | undefined,
  ): void {
    const { index, outputs } = this;
    const added = new Set(differences.flatMap(({ path, old }) => (old ? [] : path)));
    for (const path of index.omitted.keys()) {
      if (before.omitted.has(path) || (index.files.has(path) && !added.has(path))) continue;
      const [task, stats] = [makerOf(path), ifAccessible(() => lstatWithin(this.workspace, path))];
      if (task && !isOlder({ stats }, since)) outputs.makers.set(path, task);
      else outputs.makers.delete(path);
    }
  }

  private gitDirsOf(outline: Outline): Set<string> {
    const isBuried = (path: string) => parentsOf(path).some((parent) => outline.unlisted.get(parent) === "rebuilt");
    return new Set([...gitDirsIn(outline), ...this.repositories.gitDirs.filter(isBuried)]);
  }

  /** The edits for each repository that a step has destroyed, or dropped commits from, by the path of its `.git`. */
  private async destroyed(
    before: Outline,
    running: Recording[],
    verdictOn: (path: string) => Verdict<Recording> | undefined,
  ) {
    const destroyed = new Map<string, { edits: Edit[]; isIncidental?: boolean }>();
    const gitDirs = this.gitDirsOf(before);
    if (running.some(({ gitDir, workspace }) => gitDir && workspace === this.workspace)) gitDirs.add(".git");
    for (const path of gitDirs) {
      const author = verdictOn(path)?.authors.find(({ workspace }) => workspace === this.workspace);
      if (!author || this.outputs.covers(author.task, path)) continue;
      const edits = await this.repositories.rescue(path);
      const found = edits ? { edits } : await this.repositories.dropped(path, author.task);
      if (found) destroyed.set(path, found);
    }
    return destroyed;
  }

  private unlistedSecrets(): Map<string, Version> {
    const paths = [...this.index.unlisted].flatMap(([path, why]) => (why === "secret" ? path : []));
    const statsOf = (path: string) => ifAccessible(() => lstatWithin(this.workspace, path));
    return new Map(paths.map((path) => [path, unkept("secret", statsOf(path))]));
  }

  /** The second halves of the moves that took a secret file to where no scan lists it. `edits` has the first. */
  private movedSecrets({ unlisted }: Outline, edits: Edit[]): Edit[] {
    const gone = edits.filter(({ before, after }) => before?.kind === "unkept" && !after);
    const moved = [...this.unlistedSecrets()].filter(
      ([path, now]) => !unlisted.has(path) && gone.some(({ before }) => isSameInode(before, now)),
    );
    for (const [path, now] of moved) this.secrets.set(path, now);
    return moved.map(([path, after]) => ({ path, before: null, after, isLocal: true }));
  }

  /** What a step has deleted that no scan lists, such as a secret file. Only a file that was held open has a copy. */
  private async vanished(
    before: Outline,
    verdictOn: (path: string) => Verdict<Recording> | undefined,
  ): Promise<Edit[]> {
    const { unlisted } = this.index;
    const moved = new Set([...unlisted.keys()].filter((path) => !before.unlisted.has(path)).map(baseName));
    const edits: Edit[] = [];
    for (const [path, why] of before.unlisted) {
      const lack = LACKS[why];
      if (!lack || unlisted.has(path)) continue;
      const [author] = verdictOn(path)?.authors ?? [];
      const isMoved = why !== "secret" && moved.has(baseName(path));
      const isGone = !isMoved && !ifAccessible(() => lstatWithin(this.workspace, path));
      if (!isGone || !author || this.outputs.covers(author.task, path)) continue;
      const rescued = await this.copies.openFiles.rescue(path);
      edits.push({ path, before: rescued ?? this.secrets.get(path) ?? unkept(lack), after: null, isLocal: true });
    }
    return edits;
  }
}
