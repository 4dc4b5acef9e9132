/**
 * Which commits are the user's, kept on disk for as long as the task. A command can make any commit, ref or repository.
 * So a repository is the user's only if its refs were recorded before the task could write there, and after that only
 * a remote of the user's can add to them. A clone that comes in a new folder may bring its own settings, so the history
 * that it comes with counts too, for that working tree alone.
 */
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../../../task/policy/paths";
import { isGenuine, type Repository } from "../../git/repository";
import { ifAccessible, tryLstat, tryReadText } from "../../os/fs";
import { madeFolder, type Storage } from "../storage";
import { revList } from "./git-objects";

const keyOf = (path: string): string => Bun.SHA256.hash(path, "hex");
const listed = (entries: string[]): string => entries.map((entry) => `${entry}\0`).join("");

export class GitTrust {
  private readonly folder: string;

  constructor({ root }: Storage) {
    this.folder = join(root, "git");
  }

  /** Call it before a command may write in `folders`, with the repositories that it is shown. */
  async record(folders: string[], repositories: Repository[]): Promise<void> {
    const { written } = this;
    const isFresh = (path: string) => !written.some((folder) => isWithin(folder, path));
    const fresh = folders.filter(isFresh);
    if (fresh.length === 0) return;
    madeFolder(this.folder);
    for (const repository of repositories) {
      const { commonDir } = repository;
      if (!isFresh(commonDir) || this.isUsers(repository) || !isGenuine(repository)) continue;
      const tips = await revList(repository, ["--no-walk", "--all"]);
      // A sub-agent's sandbox may have been first.
      ifAccessible(() => writeFileSync(this.fileOf("tips", commonDir), listed(tips), { flag: "wx" }), "EEXIST");
    }
    appendFileSync(join(this.folder, "written"), listed(fresh));
  }

  /** Call it when the command that made the repository ends. */
  async recordClone(repository: Repository): Promise<void> {
    madeFolder(this.folder);
    writeFileSync(this.fileOf("clone", repository.top), listed(await revList(repository, ["--no-walk", "--all"])));
  }

  /** The folders in which the task has been able to write. */
  get written(): string[] {
    return this.read(join(this.folder, "written"));
  }

  isUsers({ commonDir }: Repository): boolean {
    return !!tryLstat(this.fileOf("tips", commonDir));
  }

  /** These commits and their ancestors are the user's. */
  tipsOf({ commonDir, top }: Repository): string[] {
    return [...new Set([this.fileOf("tips", commonDir), this.fileOf("clone", top)].flatMap((file) => this.read(file)))];
  }

  addTips({ commonDir }: Repository, tips: string[]): void {
    appendFileSync(this.fileOf("tips", commonDir), listed(tips));
  }

  /** Call it before a command may push these branches. `*` is any. */
  notePush(branches: string[]): void {
    appendFileSync(join(madeFolder(this.folder), "pushed"), listed(branches));
  }

  /** Whether a remote's branch of this name may hold the task's own commits. */
  wasPushed(branch: string): boolean {
    return this.read(join(this.folder, "pushed")).some((name) => name === "*" || name === branch);
  }

  /** Where a working tree's trusted files are kept. No tree vouches for another, since the task can fill a new one. */
  folderOf({ top }: Repository): string {
    return this.fileOf("tree", top);
  }

  private fileOf(kind: string, path: string): string {
    return join(this.folder, `${kind}-${keyOf(path)}`);
  }

  private read(file: string): string[] {
    return tryReadText(file)?.split("\0").slice(0, -1) ?? [];
  }
}
