/** The git branch of the folder on screen. It is polled, since a checkout can come from any program, or make the repository. */
import { describeRepository } from "../src/host/git/repository";

const POLL_MS = 1000;

export class BranchWatch {
  private folder: string | undefined;
  private branch: string | undefined;

  constructor(private readonly onChange: () => void) {
    setInterval(() => this.read(), POLL_MS).unref();
  }

  /** Watches this folder from now on. */
  of(folder: string): string | undefined {
    if (folder === this.folder) return this.branch;
    [this.folder, this.branch] = [folder, undefined];
    void this.read();
    return undefined;
  }

  /** A repository that cannot be read shows no branch. */
  private async read(): Promise<void> {
    const { folder } = this;
    const found = folder ? await describeRepository(folder).catch(() => undefined) : undefined;
    if (folder !== this.folder || found?.branch === this.branch) return;
    this.branch = found?.branch;
    this.onChange();
  }
}
