/** Guards a repository's config while git may set upstreams in it. Any other change is put back when `fs.watch` reports it. */
import { type FSWatcher, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { tryLstat } from "../../os/fs";
import { putBack, type Version, versionOf } from "./file-version";
import type { Quarantine } from "./protected-paths";

/** What git-lfs writes at its first use, and learns of a server at a push. */
const LFS_NOTE = /^\t(repositoryformatversion = 0|access = (basic|none)|locksverify = (true|false))$/;

/** A config's lines, each with its section, but for those that only say which branch follows which, and git-lfs's notes. */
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
    const isLfsNote = /^\[lfs( "[^"\\]*")?\]$/.test(section) && (line === section || LFS_NOTE.test(line));
    return isOwn && (line === "" || isLfsNote || (isInBranch && (line === section || isUpstream)))
      ? []
      : `${section}\n${line}`;
  });
  return lines.join("\n");
}

export class ConfigGuard {
  private readonly watcher: FSWatcher;
  private good: Version;
  private isUndone = false;

  constructor(
    private readonly path: string,
    private readonly quarantine: Quarantine,
  ) {
    this.good = versionOf(path);
    // `finish` checks again, and throws what goes wrong then.
    this.watcher = watch(
      dirname(path),
      (_, name) => name === basename(path) && Promise.try(() => this.check()).catch(() => {}),
    );
  }

  /** Returns its path if it has been put back. */
  finish(): string[] {
    this.watcher.close();
    this.check();
    return this.isUndone ? [this.path] : [];
  }

  private check(): void {
    const { path, good } = this;
    if (!good.content) return;
    const now = tryLstat(path) && versionOf(path);
    if (now?.content && !now.isLink && withoutUpstreams(`${now.content}`) === withoutUpstreams(`${good.content}`))
      this.good = now;
    else {
      this.isUndone = true;
      putBack(path, good, this.quarantine);
    }
  }
}
