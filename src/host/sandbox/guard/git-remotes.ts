/**
 * Learns what a fetch has brought. Any ref in the repository may be the task's work, so this asks the remotes
 * themselves, outside the sandbox, and only if a new commit touches a protected file.
 */
import { resolve } from "node:path";
import { isSecretPath, isWithin, runsLater } from "../../../task/policy/paths";
import { GitConfig, remoteUrlOf } from "../../git/config";
import { followDotGit, type Repository } from "../../git/repository";
import { git } from "../../git/run-git";
import type { ToolContext } from "../../home/tool-context";
import { pathAndParents, tryLstat, tryRealpath } from "../../os/fs";
import type { FetchedRemote } from "../../shell/shell";
import { UserPrograms } from "../network/user-programs";
import { gitControlsOf } from "./git-controls";
import { revList } from "./git-objects";
import type { GitTrust } from "./git-trust";

const ASK_MS = 30_000;

/** Whether the task cannot have changed what this folder holds, nor where its path leads. */
function isUntouched(folder: string, writable: string[]): boolean {
  const real = tryRealpath(folder);
  if (!real || !tryLstat(real)?.isDirectory()) return false;
  const way = pathAndParents(folder).flatMap((path) => tryRealpath(path) ?? []);
  const gitFolder = followDotGit(real)?.commonDir ?? real;
  return !writable.some((one) => isWithin(gitFolder, one) || [...way, gitFolder].some((path) => isWithin(one, path)));
}

/** It serves one command, which fetches from `remotes`. */
export class FetchWatch {
  /** The commits that are trusted, or that the remotes have been asked about. */
  private readonly known: Set<string>;

  constructor(
    private readonly context: ToolContext,
    private readonly trust: GitTrust,
    private readonly repository: Repository,
    private readonly remotes: FetchedRemote[],
    private readonly stop: AbortSignal,
  ) {
    this.known = new Set(trust.tipsOf(repository));
  }

  async learn(): Promise<void> {
    const { context, trust, repository } = this;
    if (!(await this.hasProtectedNews())) return;
    const config = await GitConfig.read(context, repository.top);
    const programs = new UserPrograms(context, config);
    const names = config.all(/^remote\..*\.url$/).map(({ key }) => key.slice("remote.".length, -".url".length));
    const writable = [...trust.written, context.home.task("")].map((path) => tryRealpath(path) ?? path);
    for (const address of new Set(names.flatMap((name) => config.urlsOf(name, false).slice(0, 1)))) {
      const folder = remoteUrlOf(address) ? undefined : resolve(repository.top, address.replace(/^file:\/\//, ""));
      const remote = this.remotes.find((one) => one.address === (folder ?? address));
      if (!remote || this.stop.aborted || (folder && !isUntouched(folder, writable))) continue;
      const signal = AbortSignal.any([this.stop, AbortSignal.timeout(ASK_MS)]);
      const branches = await programs.remoteBranches(remote.address, remote.signsIn, signal);
      trust.addTips(
        repository,
        [...branches].flatMap(([name, id]) => (trust.wasPushed(name) ? [] : id)),
      );
    }
  }

  /** It goes by what the repository says. A lie there only leaves commits untrusted. */
  private async hasProtectedNews(): Promise<boolean> {
    const { repository, known } = this;
    const tips = (await revList(repository, ["--no-walk", "--remotes"])).filter((id) => !known.has(id));
    if (tips.length === 0) return false;
    const input = await revList(repository, ["--stdin"], [...tips, ...[...known].map((id) => `^${id}`)]);
    for (const id of tips) known.add(id);
    const paths = await git(
      repository,
      ["diff-tree", "--stdin", "-r", "-m", "--no-commit-id", "--root", "--name-only", "--no-renames", "-z"],
      {
        from: Buffer.from(input.map((id) => `${id}\n`).join("")),
        isPartial: true,
      },
    );
    const { readOnly } = gitControlsOf(repository, this.context.variables.HOME ?? "/");
    const isHook = (path: string) => readOnly.some((control) => isWithin(control, resolve(repository.top, path)));
    return paths.some((path) => runsLater(path) || isSecretPath(path) || isHook(path));
  }
}
