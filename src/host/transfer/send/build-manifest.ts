/** Keeps each task's manifest up to date from its folder's index and log, so that another costs only what has changed. */
import { existsSync, statSync } from "node:fs";
import { Refusal } from "../../../../sync/refusal";
import type { Edit } from "../../../agent/history/edits";
import { type Content, type Copyable, isFile, same, type Version } from "../../../agent/history/version";
import type { ManifestFile } from "../../../agent/transfer/manifest";
import { ManifestBuilder } from "../../../agent/transfer/manifest-builder";
import type { TaskState } from "../../../task/state";
import type { History } from "../../history/history";
import type { Scope } from "../../history/store/log";
import { MAX_FILE_BYTES } from "../../history/store/space";
import type { FolderIndex } from "../../history/watch/folder-index";
import { contentOf, isRegular, type Seen } from "../../history/watch/seen";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { byPath, onDisk, parentsOf } from "../../os/file-names";
import { hasCode } from "../../os/fs";
import { privacyIn } from "../../workspace/scope";
import { isSecretFile } from "../../workspace/secret-files";
import { digest, isRacy } from "../../workspace/version";
import { findManifest } from "../manifests";
import { planOf, type ReceivePlan } from "../receive/apply";
import type { Reading } from "../repository/read";
import { ExtraFiles } from "./extra-files";
import { leftBehindLines, stayingPaths } from "./left-behind";
import { refuseIfTooLarge } from "./limits";
import { type Withheld, withheldFrom } from "./others-work";
import { checkoutsOf, readRepositories } from "./repositories";
import { excluder, type Listing, listOnce, type Stays, Travelling } from "./travelling";

const MAX_PACKERS = 16;

/** What the user has said for the device that a manifest is for. */
export interface Wishes {
  to: string;
  /** Their own patterns for more files. Unset: that device takes no ignored file. */
  include?: string[];
  setup?: string;
  ignores?: string;
}

class Packer {
  private readonly builder = new ManifestBuilder();
  /** The paths that have changed since the last manifest. Unset before the first. */
  private changed: Set<string> | undefined;
  private readonly stayed = new Map<string, Stays | "withheld">();
  private readonly extra: ExtraFiles;
  private repositories = new Map<string, Reading>();
  private secrets: ManifestFile[] = [];
  private seq = 0;
  private omitted: Listing["omitted"];

  constructor(
    private readonly history: History,
    private readonly scope: Scope,
    readonly travelling: Travelling,
    private readonly others: { withheld: Withheld; mixed: string[]; arrival?: ReceivePlan },
    /** It is good for as long as this is the same. */
    readonly key: unknown[],
    private readonly index: FolderIndex | undefined,
  ) {
    this.omitted = travelling.listing.omitted;
    this.extra = new ExtraFiles(travelling);
  }

  /** False if the ignore rules now take in or leave out files that have not themselves changed. */
  followsRules(): boolean {
    const { omitted, files } = this.travelling.listing;
    const isChangedFile = (path: string, seen = files.get(path)) => seen && isRegular(seen) && this.changed?.has(path);
    const isMoved = (from: Listing["omitted"], to: Listing["omitted"]) =>
      from.keys().some((path) => !to.has(path) && files.has(path) && !isChangedFile(path));
    const follows = omitted === this.omitted || !(isMoved(omitted, this.omitted) || isMoved(this.omitted, omitted));
    this.omitted = omitted;
    return follows;
  }

  close(): void {
    if (this.changed) this.index?.listeners.delete(this.changed);
  }

  /** `isDoubted`: a file did not arrive as the last manifest had it, so no stored hash or copy is taken on trust. */
  async update(isDoubted: boolean, { include }: Wishes): Promise<void> {
    const { travelling, history, scope } = this;
    const { files } = travelling.listing;
    this.repositories = await readRepositories(history, scope.folder, (path) => travelling.isClosed(path, true));
    const earlier = this.extra.files;
    this.extra.refresh(include, this.repositories);
    const extra = this.extra.files;
    const paths = [...(this.changed ?? files.keys()), ...earlier.keys().filter((path) => !extra.has(path))];
    const isLarge = (path: string) => (files.get(path)?.size ?? 0) > MAX_FILE_BYTES;
    if (!this.changed || paths.some(isLarge) || extra.values().some((seen) => isRegular(seen) && !seen.value))
      refuseIfTooLarge([
        ...travelling.sizes(),
        ...[...extra].map(([path, { size }]): [string, number] => [path, size]),
      ]);
    this.changed ??= new Set();
    this.changed.clear();
    this.index?.listeners.add(this.changed);
    for (const path of paths.sort()) {
      if (isTimeToYield()) await yieldToLoop();
      await this.updateFile(path, files.get(path), isDoubted);
    }
    this.secrets = [];
    for (const [path, seen] of extra) {
      if (isTimeToYield()) await yieldToLoop();
      const version = await this.versionOf(path, seen, isDoubted);
      if (isFile(version ?? null) && version && isSecretFile(scope.folder, path)) this.secrets.push({ path, version });
      else this.builder.set(path, version);
    }
    for (const entry of history.log.changesOf(scope, this.seq)) {
      const changes: Edit[] = [];
      for (const edit of entry.changes.filter((each) => travelling.carries(each)))
        changes.push({
          ...edit,
          before: await this.sent(edit.before, isDoubted),
          after: await this.sent(edit.after, isDoubted),
        });
      this.builder.addEntry({ ...entry, changes });
      this.seq = entry.seq;
    }
  }

  seal({ to, setup, ignores }: Wishes): { manifest: Content; leftBehind: string[] } {
    const { history, scope, repositories, travelling } = this;
    const { folder } = scope;
    const { listing } = travelling;
    const isFiltered =
      this.stayed.values().some((why) => why === "excluded") ||
      listing.omitted.values().some((why) => why === "private");
    const isClosed = isFiltered ? (path: string) => travelling.isClosed(path) : undefined;
    const git = checkoutsOf(history, scope, repositories, this.others.arrival, isClosed);
    const behind = stayingPaths(listing, this.stayed);
    const heading = { stayed: behind.map(([path]) => path), git, mode: statSync(folder).mode & 0o777 };
    const mixed = this.others.mixed.length > 0 ? this.others.mixed : undefined;
    const included = this.extra.included.length > 0 ? this.extra.included : undefined;
    const secrets = this.secrets.length > 0 ? { to, files: this.secrets.sort(byPath) } : undefined;
    const manifest = this.builder.seal({ ...heading, mixed, included, ignores, secrets, setup }, (bytes) =>
      history.store.add(bytes),
    );
    return { manifest, leftBehind: leftBehindLines(folder, behind, this.extra, repositories) };
  }

  private async updateFile(path: string, seen: Seen | undefined, isDoubted: boolean): Promise<void> {
    const why = seen && this.travelling.whyStays(path, seen);
    const version = seen && !why ? await this.versionOf(path, seen, isDoubted) : undefined;
    const other = this.others.withheld.get(path);
    const isWithheld = !!version && !!other && same(version, other.version);
    this.builder.set(path, isWithheld ? other.instead : version);
    const stays = isWithheld ? "withheld" : seen && !version && (why ?? "unreadable");
    if (stays) this.stayed.set(path, stays);
    else this.stayed.delete(path);
    // A folder that was to stay behind goes along once it holds something that does.
    for (const parent of version && !isWithheld && this.others.withheld.size > 0 ? parentsOf(path) : [])
      if (this.others.withheld.delete(parent))
        await this.updateFile(parent, this.travelling.listing.files.get(parent), false);
  }

  private async versionOf(path: string, seen: Seen, isDoubted: boolean): Promise<Copyable | undefined> {
    const isTrusted =
      !isDoubted || (seen.copy === "store" && (await this.history.store.check({ hash: seen.value ?? "" })));
    if (isRegular(seen) && (seen.value === undefined || !isTrusted)) {
      seen.isRacy = isRacy(seen);
      const content = await digest(onDisk(this.scope.folder, path)).catch((error) =>
        hasCode(error, "ENOENT", "ENOTDIR", "EACCES", "EPERM", "ELOOP", "EISDIR") ? undefined : Promise.reject(error),
      );
      Object.assign(seen, { value: content?.hash, size: content?.size ?? seen.size });
      if (seen.copy === "store") this.index?.forgetCopy(path);
      this.index?.noteRead(path);
    }
    const version = contentOf(seen);
    return version && version.kind !== "unkept" ? version : undefined;
  }

  private async sent(version: Version, isDoubted: boolean): Promise<Version> {
    if (!isFile(version)) return version;
    const { store } = this.history;
    return { ...version, erased: !(isDoubted ? await store.check(version) : store.has(version)) || undefined };
  }
}

/** The task's first folder is its project, and all of that travels. Any other holds only a copy. */
function othersIn(history: History, scope: Scope, { terms }: TaskState) {
  const isFirst = (at: number) =>
    terms.at(at)?.owner === terms[0]?.owner &&
    terms.at(at)?.environment?.body?.workspace === terms[0]?.environment?.body?.workspace;
  const plan = isFirst(-1) ? undefined : planOf(history.home, scope.task);
  if (plan?.workspace !== scope.folder) return { withheld: new Map(), mixed: [] };
  const others = withheldFrom(
    history,
    scope,
    history.log.lastOfOthers(scope) ? findManifest(history, plan.manifest) : undefined,
  );
  // What was deleted in the project, and kept here, does not come back to it.
  for (const { path, before } of isFirst(-2) ? (plan.unexplained ?? []) : [])
    others.withheld.set(path, { version: before });
  return { ...others, arrival: plan };
}

const packers = new Map<string, Packer>();

/** Stores the manifest. `keep` runs before any garbage can be collected, and must pin it. */
export function buildManifest(
  history: History,
  state: TaskState,
  workspace: string,
  wishes: Wishes,
  keep: (manifest: Content) => void,
) {
  const { id: task, handoff } = state;
  const scope = { task, folder: workspace };
  const exclude = handoff?.request.body?.exclude ?? [];
  const isDoubted = handoff?.answer?.kind === "decline";
  if (!existsSync(workspace)) throw new Refusal(`The task's folder, ${workspace}, is gone.`);
  // A standby's copy and a first offer may rely on inotify, because every file is checked before a release.
  return history.folder(workspace).withIndex(handoff?.offer !== undefined, async (recorder) => {
    const [index, isExcluded, name] = [recorder?.index, excluder(exclude), `${history.home.root} ${task}`];
    const listing = index ?? (await listOnce(workspace, privacyIn(workspace, history.home), isExcluded));
    const key = [
      listing,
      listing.trackedButIgnored,
      state.term.opened.hash,
      `${exclude}`,
      history.generation,
      state.terms.length > 1 && history.log.lastOfOthers(scope),
    ];
    const known = packers.get(name);
    packers.delete(name);
    const isUsable = known && !isDoubted && known.key.every((part, at) => part === key[at]) && known.followsRules();
    if (!isUsable) known?.close();
    const packer = isUsable
      ? known
      : new Packer(history, scope, new Travelling(listing, isExcluded), othersIn(history, scope, state), key, index);
    try {
      await packer.update(isDoubted, wishes);
      const built = packer.seal(wishes);
      history.store.commit(() => keep(built.manifest));
      if (index) packers.set(name, packer);
      for (const [old, idle] of [...packers].slice(0, -MAX_PACKERS)) packers.delete(old) && idle.close();
      return built;
    } catch (error) {
      packer.close();
      throw error;
    }
  });
}

export function filesThatTravel(history: History, workspace: string): Promise<{ name: string; size: number }[]> {
  return history.folder(workspace).withIndex(false, async (recorder) => {
    const listing = recorder?.index ?? (await listOnce(workspace, privacyIn(workspace, history.home), excluder()));
    const sizes = new Travelling(listing).sizes();
    refuseIfTooLarge(sizes);
    const isListed = (path: string, seen = listing.files.get(path)) => seen && isRegular(seen);
    return sizes
      .flatMap(([name, size]) => (isListed(name) ? { name, size } : []))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  });
}
