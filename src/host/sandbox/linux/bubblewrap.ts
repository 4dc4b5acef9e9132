/** The Linux sandbox: turns a layout into bubblewrap mounts, inside the task's shared namespaces. */

import {
  chmodSync,
  closeSync,
  mkdirSync,
  openSync,
  truncateSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { Refusal } from "../../../../sync/refusal";
import { isWithin } from "../../../task/policy/paths";
import type { ToolContext } from "../../home/tool-context";
import { CachedPromise } from "../../os/cached-promise";
import { pathAndParents, tryLstat, tryReaddir, tryReadlink } from "../../os/fs";
import { OWN_BINARY } from "../../os/helper-process";
import { needProgram } from "../../os/programs";
import { BashWorker, workerCommand } from "../../shell/bash-worker";
import type { Environment } from "../../shell/environment";
import { launchWith } from "../../shell/launcher";
import type { Backend } from "../backend";
import type { Layout } from "../layout";
import { homeSettings } from "../settings";
import type { Toolchains } from "../toolchains";
import { findMisplacedMount } from "./mountinfo";
import { PRIVATE_ROOT, TaskNamespace } from "./namespace";
import { seccompFilter } from "./seccomp";
import { infoFolders, placeholderText, withGitFilter } from "./secret-placeholders";

/** bubblewrap takes 9,000 arguments, three to a mount. */
const MAX_MOUNTS = 2500;
const SCRATCH = `${PRIVATE_ROOT}/scratch`;
/** Where the sandbox's own home is when the user's is part of the workspace. */
const SPARE_HOME = "/var/tmp/home";

let landlockWorks: Promise<boolean> | undefined;

function canFenceAbstractSockets(bwrap: string): Promise<boolean> {
  const trial = launchWith("fenceAbstractSockets", { cmd: [bwrap, "--version"], env: {} });
  landlockWorks ??= Bun.spawn({ ...trial, cwd: "/", stdout: "ignore", stderr: "ignore" }).exited.then((exit) => !exit);
  return landlockWorks;
}

export class Bubblewrap implements Backend {
  private readonly opened = new CachedPromise<TaskNamespace>();
  private files = 0;
  private readonly privateHome: string;

  constructor(
    private readonly context: ToolContext,
    private readonly toolchains: Toolchains,
  ) {
    this.privateHome = isWithin(context.workspace, toolchains.home) ? SPARE_HOME : toolchains.home;
  }

  get namespace(): Promise<TaskNamespace> | undefined {
    return this.opened.current;
  }

  async start(layout: Layout, network: boolean, environment: Environment): Promise<BashWorker> {
    if (layout.rules.length > MAX_MOUNTS)
      throw new Refusal(
        `The sandbox can guard ${MAX_MOUNTS} paths, and this folder has more secret files and repositories than that. Start the task in a smaller folder.`,
      );
    const bwrap = needProgram("bwrap", this.context);
    // The machine's network comes with its abstract sockets, the display's among them.
    const fenced = network && (await canFenceAbstractSockets(bwrap));
    const namespace = await this.enter(environment);
    const { mounts, filtered } = this.mounts(namespace, layout);
    const variables = { ...(filtered ? withGitFilter(environment) : environment), ...this.homeVariables() };
    const options = [
      ...["--unshare-user", "--unshare-ipc", "--new-session", "--cap-drop", "ALL", "--seccomp", "4"],
      ...mounts,
      ...Object.entries(variables).flatMap((pair) => ["--setenv", ...pair]),
    ];
    // Passed as files, so that other users cannot read the variables from a command line.
    const inputs = [`${options.join("\0")}\0`, seccompFilter({ unixSockets: fenced || !network })].map((content) =>
      openSync(namespace.hostPath(this.file(namespace, content)), "r"),
    );
    if (fenced) inputs.push(openSync(OWN_BINARY, "r"));
    try {
      const plain = { cmd: [bwrap, "--args", "3", ...workerCommand(this.context)], env: {} };
      const { cmd, env } = fenced ? launchWith("fenceAbstractSockets", plain, "/proc/self/fd/5") : plain;
      const child = Bun.spawn({
        cmd: [...namespace.nsenterCommand(this.context, network), ...cmd],
        env,
        cwd: "/",
        detached: true,
        stdio: ["pipe", "pipe", "pipe", ...inputs],
      });
      const worker = await BashWorker.adopt(child, (pid) => namespace.treeOf(pid));
      const moved = findMisplacedMount(layout.rules, namespace.mountTable(worker.pid), namespace.mountTable(1));
      if (!moved) return worker;
      await worker.end();
      throw new Refusal(`${moved} changed while the sandbox was starting, so nothing ran. Run the command again.`);
    } finally {
      for (const input of inputs) closeSync(input);
    }
  }

  async home(environment: Environment) {
    return { inside: this.privateHome, outside: (await this.enter(environment)).hostPath(SCRATCH + this.privateHome) };
  }

  async close(): Promise<void> {
    await (await this.opened.take())?.close();
  }

  private async enter(environment: Environment): Promise<TaskNamespace> {
    if ((await this.namespace)?.closed) this.opened.take();
    return this.opened.get(() => this.setUp(environment));
  }

  private async setUp(environment: Environment): Promise<TaskNamespace> {
    const caches = this.toolchains.caches.map(({ path }) => path);
    const opening = TaskNamespace.open(this.context, caches);
    const [namespace, settings] = await Promise.all([
      opening,
      homeSettings(this.context, this.toolchains.home, environment),
    ]);
    for (const [name, text] of settings) {
      const path = join(SCRATCH, this.privateHome, name);
      namespace.folder(dirname(path));
      writeFileSync(namespace.hostPath(path), text);
    }
    return namespace;
  }

  private homeVariables(): Environment {
    const home = this.privateHome;
    const usual = { HOME: this.toolchains.home, GIT_CONFIG_GLOBAL: `${home}/.gitconfig` };
    if (home !== SPARE_HOME) return usual;
    const folders = { XDG_CONFIG_HOME: `${home}/.config`, XDG_CACHE_HOME: `${home}/.cache` };
    return { ...usual, ...folders, npm_config_cache: `${home}/.npm`, CARGO_HOME: `${home}/.cargo` };
  }

  private file(namespace: TaskNamespace, content: string | Uint8Array): string {
    const path = `${PRIVATE_ROOT}/${this.files++}`;
    writeFileSync(namespace.hostPath(path), content);
    return path;
  }

  private mounts(namespace: TaskNamespace, { rules, repositories }: Layout): { mounts: string[]; filtered: boolean } {
    const mounts = ["--dev", "/dev", "--proc", "/proc"];
    const emptied: string[] = [];
    const hiddenFiles: string[] = [];
    const access = new Map(rules);
    const outer = (path: string) =>
      access.get(pathAndParents(dirname(path)).find((folder) => access.has(folder)) ?? "");

    for (const [path, kind] of rules) {
      if (outer(path) === "scratch") removeLinksTo(namespace, path);
      if (kind === "read") mounts.push("--ro-bind", path, path);
      else if (kind === "write") mounts.push("--bind", path, path);
      else if (kind === "scratch") mounts.push("--bind", namespace.folder(SCRATCH + path), path);
      else if (kind === "draft") mounts.push("--tmpfs", path, ...linksIn(path));
      else if (kind === "cache") mounts.push(...this.cache(namespace, path, outer(path) !== "scratch"));
      else {
        const stats = tryLstat(path);
        if (stats?.isDirectory()) {
          mounts.push("--tmpfs", path);
          emptied.push(path);
        } else if (stats) {
          const placeholder = this.file(namespace, placeholderText(stats.size));
          truncateSync(namespace.hostPath(placeholder), stats.size);
          utimesSync(namespace.hostPath(placeholder), stats.atime, stats.mtime);
          chmodSync(namespace.hostPath(placeholder), stats.mode | 0o400);
          mounts.push("--ro-bind", placeholder, path);
          hiddenFiles.push(path);
        }
      }
    }

    const { aliases } = this.toolchains;
    for (const { path, target } of aliases) {
      const isUnderAlias = aliases.some((other) => other.path !== path && isWithin(other.path, path));
      if (isUnderAlias || rules.some(([rule]) => isWithin(path, rule))) continue;
      if (outer(path) === "scratch") removeLinksTo(namespace, path);
      if (outer(path) !== "read" && outer(path) !== "write") mounts.push("--symlink", target, path);
    }

    const infos = infoFolders(repositories, hiddenFiles);
    for (const { path, texts } of infos) {
      mounts.push("--tmpfs", path);
      for (const [name, text] of texts) mounts.push("--ro-bind", this.file(namespace, text), join(path, name));
    }
    for (const path of [...emptied, "/"]) mounts.push("--remount-ro", path);
    return { mounts, filtered: infos.length > 0 };
  }

  private cache(namespace: TaskNamespace, path: string, exposed: boolean): string[] {
    if (namespace.hasOverlays) return ["--bind", `${PRIVATE_ROOT}/layers${path}`, path];
    const useful = this.toolchains.caches.some((cache) => cache.path === path && cache.usefulReadOnly);
    return useful || exposed ? ["--ro-bind", path, path] : [];
  }
}

const linksIn = (folder: string): string[] =>
  tryReaddir(folder).flatMap((name) => {
    const link = tryReadlink(join(folder, name));
    return link ? ["--symlink", link, join(folder, name)] : [];
  });

/** bubblewrap would follow a link that an earlier command left in the scratch space on the way to a mount. */
function removeLinksTo(namespace: TaskNamespace, path: string): void {
  for (const step of pathAndParents(path).reverse()) {
    const outside = namespace.hostPath(SCRATCH + step);
    if (tryReadlink(outside) !== undefined) unlinkSync(outside);
    if (step !== path && !tryLstat(outside)) mkdirSync(outside, { recursive: true });
  }
}
