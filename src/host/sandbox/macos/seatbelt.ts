/**
 * The macOS sandbox. Seatbelt cannot put one folder in another's place, so the home stays the user's and is refused.
 * Variables send tools to a folder of links instead, which lead to the task's own caches.
 */
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ToolContext } from "../../home/tool-context";
import { tryLstat, tryReadlink } from "../../os/fs";
import type { Environment } from "../../shell/environment";
import { startReapedWorker } from "../../shell/reaper";
import type { Confinement } from "../../shell/shell";
import type { Started } from "../../shell/worker-pool";
import { type Backend, mayDownload, SANDBOX_EXEC } from "../backend";
import { type Cache, movedTo, ownCopyOf, staysShared } from "../caches";
import { AGENT_HOME, type Layout } from "../layout";
import { madeFolder, type Storage } from "../storage";
import type { Toolchains } from "../toolchains";
import { seatbeltProfile } from "./profile";

export class Seatbelt implements Backend {
  /** A short path to the temporary folder, with no space in it: a Unix socket's path must fit in 104 bytes. */
  private shortcut?: string;

  constructor(
    private readonly context: ToolContext,
    private readonly toolchains: Toolchains,
    private readonly storage: Storage,
  ) {}

  async start(layout: Layout, reach: Confinement, environment: Environment, kit?: string): Promise<Started> {
    const { profile, variables } = await this.prepare(layout, reach, environment, kit);
    return { worker: await startReapedWorker(this.context, variables, [SANDBOX_EXEC, "-p", profile]) };
  }

  /** Makes the folders and links that a command needs, and returns what to start it with. */
  async prepare(layout: Layout, reach: Confinement, environment: Environment, kit?: string) {
    const { context, storage, toolchains } = this;
    if (!this.shortcut) {
      this.shortcut = mkdtempSync("/tmp/baton-");
      symlinkSync(madeFolder(storage.tmp), join(this.shortcut, "tmp"));
      symlinkSync(storage.settings, join(this.shortcut, "home"));
    }
    const outermost = toolchains.caches.filter(
      ({ name }) => !toolchains.caches.some((outer) => name.startsWith(`${outer.name}/`)),
    );
    const caches = (await Promise.all(outermost.map((cache) => this.linkCache(cache, reach)))).flat();
    const agentHome = reach.ownHome
      ? (layout.sources.get(AGENT_HOME) ?? layout.sources.get(toolchains.home))
      : undefined;
    const network = reach.network ? "all" : reach.proxy?.hosts.length || reach.proxy?.askable.length ? "proxy" : "none";
    const own = [storage.tmp, ...caches, ...(agentHome ? [agentHome] : [])];
    const tmp = join(this.shortcut, "tmp");
    // An agent's own settings are in its home, so its XDG folders must stay there.
    const { XDG_CONFIG_HOME, XDG_CACHE_HOME, ...moved } = movedTo(join(this.shortcut, "home"), environment);
    const variables: Environment = {
      ...environment,
      ...moved,
      ...(!agentHome && { XDG_CONFIG_HOME, XDG_CACHE_HOME }),
      ...{ HOME: toolchains.home, TMPDIR: tmp, CLAUDE_CODE_TMPDIR: tmp, TMPPREFIX: join(tmp, "zsh") },
      // Otherwise it is looked for in an agent's own home.
      RUSTUP_HOME: environment.RUSTUP_HOME ?? join(toolchains.home, ".rustup"),
    };
    return { variables, profile: seatbeltProfile(layout, { workspace: context.workspace, network, own, kit }) };
  }

  homePath(folder: string): string {
    return folder;
  }

  async close(): Promise<void> {
    if (this.shortcut) rmSync(this.shortcut, { recursive: true, force: true });
    this.shortcut = undefined;
  }

  /** Returns the folder that takes the cache's writes, if it takes any. The user's store is cloned, which APFS does for free. */
  private async linkCache(cache: Cache, reach: Confinement): Promise<string[]> {
    const { caches, settings } = this.storage;
    const own = ownCopyOf(caches, cache);
    const isShared = staysShared(cache, caches, this.context.workspace, mayDownload(reach));
    if (!isShared && cache.isShared && cache.marker && !tryLstat(own)) {
      madeFolder(dirname(own));
      // If cloning fails, as across volumes, the store starts empty.
      await Bun.spawn(["/bin/cp", "-cR", cache.path, own], { env: {}, stderr: "ignore" }).exited;
    }
    const [link, target] = [join(settings, cache.name), isShared ? cache.path : madeFolder(own)];
    if (tryReadlink(link) !== target) {
      rmSync(link, { force: true });
      symlinkSync(target, join(madeFolder(dirname(link)), link.slice(dirname(link).length + 1)));
    }
    return isShared ? [] : [own];
  }
}
