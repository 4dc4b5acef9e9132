/**
 * Guards protected files while git is allowed to replace them, as a checkout, a merge or a stash must. What git brings
 * from the user's history stays. Anything else is put back: in the config as soon as `fs.watch` reports it, and in the
 * working tree each second and when the command has ended.
 */
import { type FSWatcher, lstatSync, mkdirSync, readFileSync, symlinkSync, watch, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { SerialQueue } from "../../../../sync/serial-queue";
import type { Repository } from "../../git/repository";
import { ifAccessible, pathAndParents, tryLstat, tryReaddir, tryReadlink, withFile } from "../../os/fs";
import type { GitHistory } from "./git-history";
import type { Quarantine } from "./protected-paths";

const CHECK_MS = 1000;
/** A protected folder with more in it than this stays read-only. */
const MAX_FILES = 2000;
const MAX_FILE_BYTES = 4 * 1024 * 1024;
/** Large, and not tracked. They keep their read-only mounts. */
export const STAY_LOCKED = ["node_modules", "worktrees"];

/** A link's content is its target, as in git. Unset for what git cannot hold, or what is too large to check. */
type Version = { content?: Buffer; mode: number; isLink: boolean };

function versionOf(path: string): Version {
  const stats = lstatSync(path);
  const link = tryReadlink(path);
  const isSmall = stats.isFile() && stats.size <= MAX_FILE_BYTES;
  const content = link
    ? Buffer.from(link)
    : isSmall
      ? ifAccessible(() => withFile(path, (file) => readFileSync(file)))
      : undefined;
  return { content, mode: stats.mode & 0o777, isLink: !!link };
}

/** The first link on the way to a path. Through it, a read or a write would reach some other file. */
const linkAbove = (path: string): string | undefined => pathAndParents(dirname(path)).findLast(tryReadlink);

function filesUnder(root: string, skip: (path: string) => boolean): string[] {
  const files: string[] = [];
  for (const queue = linkAbove(root) ? [] : [root]; queue.length > 0; ) {
    const path = queue.pop() ?? root;
    const stats = skip(path) ? undefined : tryLstat(path);
    if (stats?.isDirectory()) queue.push(...tryReaddir(path).map((name) => join(path, name)));
    else if (stats) files.push(path);
  }
  return files;
}

export function isSmallEnough(root: string): boolean {
  const files = filesUnder(root, (path) => dirname(path) === root && STAY_LOCKED.includes(basename(path)));
  return files.length <= MAX_FILES && files.every((path) => (tryLstat(path)?.size ?? 0) <= MAX_FILE_BYTES);
}

/** A config's lines, each with its section, but for those that only say which branch follows which. */
export function withoutUpstreams(config: string): string {
  const remotes = [".", ...[...config.matchAll(/^\[remote "(.*)"\]$/gm)].map(([, name]) => name)];
  let [section, isContinued] = ["", false];
  const lines = config.split("\n").flatMap((line) => {
    const isOwn = !isContinued && !/\\\r?$/.test(line);
    isContinued = /\\\r?$/.test(line);
    if (/^\s*\[/.test(line)) section = isOwn ? line : `continued ${line}`;
    const [, key = "", value] = /^\t([\w-]+) = (.*)$/.exec(line) ?? [];
    const isUpstream = /^(push)?remote$/i.test(key)
      ? remotes.includes(value)
      : /^(merge|rebase|description|[\w-]+-base)$/.test(key);
    const isInBranch = /^\[branch "[^"\\]*"\]$/.test(section);
    return isOwn && (line === "" || (isInBranch && (line === section || isUpstream))) ? [] : `${section}\n${line}`;
  });
  return lines.join("\n");
}

export class GitChanges {
  private readonly config: string;
  private readonly before = new Map<string, Version>();
  private readonly accepted = new Map<string, Buffer>();
  private readonly identities: string;
  private readonly undone = new Set<string>();
  private readonly checks = new SerialQueue();
  private readonly watcher?: FSWatcher;
  private readonly timer: Timer;
  private goodConfig?: Version;

  /** `tips` are those of all refs, and are given if the remote branches' news is to be trusted. */
  constructor(
    private readonly repository: Repository,
    private readonly unlocked: string[],
    private readonly isLocked: (path: string) => boolean,
    private readonly history: GitHistory,
    private readonly quarantine: Quarantine,
    private readonly tips?: string[],
  ) {
    this.config = join(repository.commonDir, "config");
    if (unlocked.includes(this.config)) {
      this.goodConfig = versionOf(this.config);
      // `finish` checks again, and throws what goes wrong then.
      this.watcher = watch(
        repository.commonDir,
        (_, name) => name === "config" && Promise.try(() => this.checkConfig()).catch(() => {}),
      );
    }
    for (const path of this.files([])) {
      const version = versionOf(path);
      this.before.set(path, version);
      if (version.content && !version.isLink) history.addSeen(this.nameOf(path), version.content);
    }
    this.identities = this.identitiesNow();
    // What a fetch brings is not trusted until it has ended, and nothing but git runs meanwhile.
    this.timer = setInterval(() => tips || this.checks.run(() => this.checkFiles([])).catch(() => {}), CHECK_MS);
  }

  /** A read-only mount in another sandbox is lost when the file under it is replaced. */
  get hasReplacedAny(): boolean {
    return this.identitiesNow() !== this.identities;
  }

  /** `fresh` are settings that did not exist before. Returns the paths that it has put back. */
  async finish(fresh: string[]): Promise<string[]> {
    clearInterval(this.timer);
    this.watcher?.close();
    this.checkConfig();
    if (this.tips) await this.history.addFetched(this.tips);
    await this.checks.run(() => this.checkFiles(fresh));
    const present = new Set(this.files(fresh));
    for (const [path, { content }] of [...this.before].filter(([path]) => !present.has(path)))
      if (linkAbove(path) || !content || !(await this.history.hasPutAway(this.nameOf(path), content)))
        this.putBack(path, this.before.get(path));
    return [...this.undone];
  }

  private identitiesNow(): string {
    return this.unlocked.map((path) => `${tryLstat(path)?.ino} ${tryLstat(path)?.birthtimeMs}`).join();
  }

  private nameOf(path: string): string {
    return relative(this.repository.top, path);
  }

  private files(fresh: string[]): string[] {
    const roots = [...this.unlocked.filter((path) => path !== this.config), ...fresh];
    return [...new Set(roots.flatMap((root) => filesUnder(root, this.isLocked)))];
  }

  private checkConfig(): void {
    const good = this.goodConfig?.content;
    if (!good) return;
    const now = tryLstat(this.config) && versionOf(this.config);
    const isSafe = now?.content && !now.isLink && withoutUpstreams(`${now.content}`) === withoutUpstreams(`${good}`);
    if (isSafe) this.goodConfig = now;
    else this.putBack(this.config, this.goodConfig);
  }

  private async checkFiles(fresh: string[]): Promise<void> {
    for (const path of this.files(fresh)) {
      const [now, before] = [ifAccessible(() => versionOf(path)), this.before.get(path)];
      if (!now) continue;
      const { content, isLink } = now;
      if (content && before?.isLink === isLink && before.content?.equals(content)) continue;
      // A new link would lead to a file that nothing protects.
      if (
        content &&
        !isLink &&
        (this.accepted.get(path)?.equals(content) ||
          (await this.history.vouchesFor(this.nameOf(path), content, before?.content)))
      )
        this.accepted.set(path, content);
      else this.putBack(path, before);
    }
  }

  private putBack(path: string, version: Version | undefined): void {
    this.undone.add(path);
    const blocker = linkAbove(path) ?? pathAndParents(dirname(path)).find((outer) => tryLstat(outer)?.isFile());
    this.quarantine(blocker ?? path);
    if (!version?.content) return;
    mkdirSync(dirname(path), { recursive: true });
    if (version.isLink) symlinkSync(version.content, path);
    else writeFileSync(path, version.content, { flag: "wx", mode: version.mode });
  }
}
