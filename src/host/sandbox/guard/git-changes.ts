/**
 * Guards protected files for one command in which git may replace them, as a checkout, a merge or a stash must. Each
 * repository's config and each working tree has a guard. The trees are checked each second, and when the command ends.
 */
import { join } from "node:path";
import { SerialQueue } from "../../../../sync/serial-queue";
import { isWithin } from "../../../task/policy/paths";
import { isGenuine, type Repository } from "../../git/repository";
import type { ToolContext } from "../../home/tool-context";
import { tryLstat } from "../../os/fs";
import type { Layout } from "../layout";
import { ConfigGuard } from "./git-config";
import { GitHistory } from "./git-history";
import type { FetchWatch } from "./git-remotes";
import { TreeGuard } from "./git-tree";
import type { GitTrust } from "./git-trust";
import type { Quarantine } from "./protected-paths";

const CHECK_MS = 1000;

export class GitChanges {
  private readonly configs: ConfigGuard[];
  /** By their tops, inner trees first. */
  private readonly trees = new Map<string, TreeGuard>();
  private readonly unlocked: string[];
  private readonly identities: string;
  private readonly checks = new SerialQueue();
  private readonly timer: Timer;

  /** `fetches` are by the repositories' common folders. */
  constructor(
    context: ToolContext,
    { rules, unlocked, repositories }: Layout,
    trust: GitTrust,
    fetches: Map<string, FetchWatch>,
    quarantine: Quarantine,
  ) {
    const locked = new Set(rules.flatMap(([path, access]) => (access === "write" ? [] : path)));
    const isConfig = ([path, { commonDir }]: [string, Repository]) => path === join(commonDir, "config");
    const all = [...repositories.filter(isGenuine), ...unlocked.values()].sort((a, b) => b.top.length - a.top.length);
    for (const [top, repository] of new Map(all.map((one) => [one.top, one]))) {
      const own = [...unlocked].flatMap((entry) => (entry[1].top === top && !isConfig(entry) ? entry[0] : []));
      const history = new GitHistory(repository, trust, context);
      const learnFetched = async () => fetches.get(repository.commonDir)?.learn();
      this.trees.set(top, new TreeGuard(top, own, (path) => locked.has(path), history, learnFetched, quarantine));
    }
    this.configs = [...unlocked].filter(isConfig).map(([path]) => new ConfigGuard(path, quarantine));
    this.unlocked = [...unlocked.keys()];
    this.identities = this.identitiesNow();
    // `finish` checks again, and throws what goes wrong then.
    this.timer = setInterval(() => this.checks.run(() => this.checkTrees()).catch(() => {}), CHECK_MS);
  }

  /** A read-only mount in another sandbox is lost when the file under it is replaced. */
  get hasReplacedAny(): boolean {
    return this.identitiesNow() !== this.identities;
  }

  /** The top of the guarded working tree that holds this path. */
  treeOf(path: string): string | undefined {
    return [...this.trees.keys()].find((top) => isWithin(top, path));
  }

  /** `fresh` are settings in its trees that did not exist before. Returns the paths that it has put back. */
  finish(fresh: string[]): Promise<string[]> {
    clearInterval(this.timer);
    const undone = this.configs.flatMap((config) => config.finish());
    return this.checks.run(async () => {
      for (const [top, tree] of this.trees)
        undone.push(...(await tree.finish(fresh.filter((path) => this.treeOf(path) === top))));
      return undone;
    });
  }

  private async checkTrees(): Promise<void> {
    for (const tree of this.trees.values()) await tree.check();
  }

  private identitiesNow(): string {
    return this.unlocked.map((path) => `${tryLstat(path)?.ino} ${tryLstat(path)?.birthtimeMs}`).join();
  }
}
