/** The Linux sandbox: turns a layout into bubblewrap mounts, inside the task's shared namespaces. */

import { closeSync, mkdirSync, openSync, rmdirSync, unlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { Refusal } from "../../../../sync/refusal";
import { isWithin } from "../../../task/policy/paths";
import type { ToolContext } from "../../home/tool-context";
import { CachedPromise } from "../../os/cached-promise";
import { pathAndParents, tryLstat, tryReaddir, tryReadlink } from "../../os/fs";
import { OWN_BINARY } from "../../os/helper-process";
import { needProgram } from "../../os/programs";
import { BashWorker, workerCommand } from "../../shell/bash-worker";
import { type Environment, withGitSettings } from "../../shell/environment";
import { launchWith } from "../../shell/launcher";
import type { Confinement } from "../../shell/shell";
import type { Attendant, Started } from "../../shell/worker-pool";
import { type Backend, mayDownload, type TaskLoopback } from "../backend";
import { movedTo, ownCopyOf, placeOf, staysShared } from "../caches";
import { AGENT_HOME, type Layout } from "../layout";
import { madeFolder, type Storage } from "../storage";
import type { Toolchains } from "../toolchains";
import { findMisplacedMount } from "./mountinfo";
import { overlayOf, PRIVATE_ROOT, TaskNamespace } from "./namespace";
import type { NamespaceSockets } from "./namespace-sockets";
import { seccompFilter } from "./seccomp";
import { infoFolders, PLACEHOLDER_GIT_SETTINGS, Placeholders } from "./secret-placeholders";

/** bubblewrap takes 9,000 arguments, three to a mount. */
const MAX_MOUNTS = 2500;
/** Where tools keep their caches when the user's home is itself in view. */
const SPARE_HOME = "/var/tmp/home";

let landlockWorks: Promise<boolean> | undefined;

function canFenceAbstractSockets(bwrap: string): Promise<boolean> {
  const trial = launchWith("fenceAbstractSockets", { cmd: [bwrap, "--version"], env: {} });
  landlockWorks ??= Bun.spawn({ ...trial, cwd: "/", stdout: "ignore", stderr: "ignore" }).exited.then((exit) => !exit);
  return landlockWorks;
}

export class Bubblewrap implements Backend {
  private readonly opened = new CachedPromise<TaskNamespace>();
  private readonly sockets = new CachedPromise<NamespaceSockets>();
  private files = 0;

  readonly loopback: TaskLoopback = {
    listen: async (port) => (await this.openSockets()).listen(port),
    connect: async (host, port) => (await this.openSockets()).connect(host, port),
  };

  /** `settings` are the names of the files in the storage's folder of that name. */
  constructor(
    private readonly context: ToolContext,
    private readonly toolchains: Toolchains,
    private readonly storage: Storage,
    private readonly settings: string[],
  ) {}

  async start(layout: Layout, reach: Confinement, environment: Environment): Promise<Started> {
    const { network } = reach;
    if (layout.rules.length > MAX_MOUNTS)
      throw new Refusal(
        `The sandbox can guard ${MAX_MOUNTS} paths, and this folder has more secret files and repositories than that. Start the task in a smaller folder.`,
      );
    const bwrap = needProgram("bwrap", this.context);
    // The machine's network comes with its abstract sockets, the display's among them.
    const fenced = network && (await canFenceAbstractSockets(bwrap));
    const namespace = await this.enter();
    const { mounts, placeholders, filtered } = this.mounts(namespace, layout, reach);
    const variables = {
      ...(filtered ? withGitSettings(environment, PLACEHOLDER_GIT_SETTINGS) : environment),
      ...(layout.showsHome && movedTo(SPARE_HOME, environment)),
      HOME: this.toolchains.home,
    };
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
        cmd: [...namespace.nsenterCommand(this.context, network ? ["mount", "pid"] : ["mount", "pid", "net"]), ...cmd],
        env,
        cwd: "/",
        detached: true,
        stdio: ["pipe", "pipe", "pipe", ...inputs],
      });
      const worker = await BashWorker.adopt(child, (pid) => namespace.treeOf(pid));
      const moved = findMisplacedMount(layout.rules, namespace.mountTable(worker.pid), namespace.mountTable(1));
      if (!moved) return { worker, attendants: [placeholders, this.mountPointRemover(reach)] };
      await worker.end();
      throw new Refusal(`${moved} changed while the sandbox was starting, so nothing ran. Run the command again.`);
    } finally {
      for (const input of inputs) closeSync(input);
    }
  }

  homePath(): string {
    return isWithin(this.context.workspace, this.toolchains.home) ? AGENT_HOME : this.toolchains.home;
  }

  async close(): Promise<void> {
    (await this.sockets.take())?.close();
    await (await this.opened.take())?.close();
  }

  private async enter(): Promise<TaskNamespace> {
    if ((await this.opened.current)?.closed) await this.close();
    const shared = this.toolchains.caches.filter(({ isShared }) => isShared);
    return this.opened.get(() => TaskNamespace.open(this.context, shared, this.storage.caches));
  }

  private async openSockets(): Promise<NamespaceSockets> {
    const [namespace, { NamespaceSockets }] = await Promise.all([this.enter(), import("./namespace-sockets")]);
    return this.sockets.get(async () => new NamespaceSockets(namespace.nsenterCommand(this.context, ["net"])));
  }

  /** A path that was opened in the real /tmp leaves its mount point in the task's, which would pass for the real one. */
  private mountPointRemover({ open }: Confinement): Attendant {
    const points = open.flatMap(({ path }) => {
      const source = this.storage.temporary.get(dirname(path));
      return source ? join(source, relative(dirname(path), path)) : [];
    });
    const remove = (point: string) => {
      const stats = tryLstat(point);
      if (stats?.isDirectory() && tryReaddir(point).length === 0) rmdirSync(point);
      else if (stats?.isFile() && stats.size === 0) unlinkSync(point);
    };
    return { report: () => [], close: () => points.forEach(remove) };
  }

  private file(namespace: TaskNamespace, content: string | Uint8Array = ""): string {
    const path = `${PRIVATE_ROOT}/${this.files++}`;
    writeFileSync(namespace.hostPath(path), content);
    return path;
  }

  private mounts(namespace: TaskNamespace, { rules, sources, repositories, showsHome }: Layout, reach: Confinement) {
    const mounts = ["--dev", "/dev", "--proc", "/proc"];
    const emptied = ["/dev", "/"];
    const placeholders = new Placeholders(this.context.workspace);
    const access = new Map(rules);
    const holderOf = (path: string) => pathAndParents(dirname(path)).find((folder) => access.has(folder)) ?? "";
    const makeWay = (path: string) => {
      const source = access.get(holderOf(path)) === "scratch" && sources.get(holderOf(path));
      return source ? removeLinksOnWay(source, relative(holderOf(path), path)) : undefined;
    };
    const link = (target: string, path: string) => {
      if (!/^(read|write|cache)$/.test(access.get(holderOf(path)) ?? "") && !makeWay(path))
        mounts.push("--symlink", target, path);
    };

    for (const [path, kind] of rules) {
      makeWay(path);
      const stats = kind === "hide" ? tryLstat(path) : undefined;
      if (kind === "read") mounts.push("--ro-bind", path, path);
      else if (kind === "write") mounts.push("--bind", path, path);
      else if (kind === "scratch") mounts.push("--bind", madeFolder(sources.get(path) ?? ""), path);
      else if (kind === "draft") mounts.push("--tmpfs", path, ...linksIn(path));
      else if (kind === "cache") mounts.push(...this.cache(namespace, path, reach));
      else if (kind === "empty" || stats?.isDirectory()) {
        mounts.push("--tmpfs", path);
        emptied.unshift(path);
      } else if (stats) {
        const placeholder = this.file(namespace);
        placeholders.add(path, stats, namespace.hostPath(placeholder));
        mounts.push("--bind", placeholder, path);
      }
    }

    const { aliases, home } = this.toolchains;
    for (const { path, target } of aliases) {
      const isUnderAlias = aliases.some((other) => other.path !== path && isWithin(other.path, path));
      if (!isUnderAlias && !rules.some(([rule]) => isWithin(path, rule))) link(target, path);
    }
    for (const name of reach.ownHome ? [] : this.settings) {
      const path = showsHome ? join(SPARE_HOME, name) : placeOf(name, home, this.context.variables);
      if (!access.has(path)) link(join(this.storage.settings, name), path);
    }

    const infos = infoFolders(repositories, placeholders.paths);
    for (const { path, texts } of infos) {
      mounts.push("--tmpfs", path);
      emptied.unshift(path);
      for (const [name, text] of texts) mounts.push("--ro-bind", this.file(namespace, text), join(path, name));
    }
    for (const path of emptied) mounts.push("--remount-ro", path);
    return { mounts, placeholders, filtered: infos.length > 0 };
  }

  private cache(namespace: TaskNamespace, path: string, reach: Confinement): string[] {
    const { caches } = this.storage;
    const cache = this.toolchains.caches.find((each) => each.isShared && each.path === path);
    if (cache && namespace.hasOverlay(cache)) return ["--bind", overlayOf(cache), path];
    if (!cache || staysShared(cache, caches, this.context.workspace, mayDownload(reach)))
      return ["--ro-bind", path, path];
    return ["--bind", madeFolder(ownCopyOf(caches, cache)), path];
  }
}

const linksIn = (folder: string): string[] =>
  tryReaddir(folder).flatMap((name) => {
    const link = tryReadlink(join(folder, name));
    return link ? ["--symlink", link, join(folder, name)] : [];
  });

/**
 * bubblewrap would follow a link that an earlier command left in a scratch folder on the way to a mount.
 * Returns what is at the path now.
 */
function removeLinksOnWay(folder: string, path: string) {
  const end = join(folder, path);
  for (const step of pathAndParents(end)
    .filter((outer) => outer.length > folder.length)
    .reverse()) {
    if (tryReadlink(step) !== undefined) unlinkSync(step);
    if (step !== end && !tryLstat(step)) mkdirSync(step, { recursive: true });
  }
  return tryLstat(end);
}
