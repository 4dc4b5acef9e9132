/**
 * The namespaces that all of one task's Linux sandboxes share: network (a private loopback), PID, and a mount namespace
 * with the caches' overlays. So a later command can reach or kill an earlier one's server, whatever each may do to
 * files. When the namespace's process 1 ends, the kernel kills all the others.
 */
import { closeSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { ifAccessible, tryReaddir, tryReadlink } from "../../os/fs";
import { findProgram, needProgram, type ProgramSearch } from "../../os/programs";
import { awaitReady, bashScript, type PipedProcess, type ProcessTree } from "../../shell/bash-worker";
import { socketsInProc } from "../../shell/sockets";
import type { Cache } from "../caches";
import { madeFolder } from "../storage";

/** Holds the overlays and placeholders. No sandbox sees this folder itself. */
export const PRIVATE_ROOT = "/.baton";
/**
 * A bubblewrap that dies while it starts leaves its child waiting for ever. So it is given no way to die with the
 * daemon, neither `--die-with-parent` nor a pipe to write to. Process 1 exits when its standard input closes.
 */
export const NAMESPACES = ["--unshare-user", "--unshare-pid", "--unshare-net"];

/**
 * Process 1, which cannot be signalled from inside. It sends signals for the daemon, since process ids differ outside.
 */
const INIT_SCRIPT = "echo ready; while read -r args; do kill $args 2>/dev/null; done";
/** Processes that wake one another are not waited for. */
const MAX_FREEZE_ROUNDS = 200;

function hostMounts(): string[] {
  return tryReaddir("/").flatMap((name) => {
    const path = `/${name}`;
    const link = tryReadlink(path);
    if (link) return ["--symlink", link, path];
    return path === "/proc" ? ["--proc", path] : ["--dev-bind-try", path, path];
  });
}

export const overlayOf = ({ name }: Cache): string => `${PRIVATE_ROOT}/overlays/${name.replaceAll("/", "+")}`;

/**
 * The options and the script that mount an overlay on each cache, with its writes kept in `disk`. bubblewrap could do
 * it only from 0.11 on. Each folder is first bound at a plain path, since mount options cannot hold every character.
 */
function overlays(search: ProgramSearch, caches: Cache[], disk: string): { options: string[]; script: string } {
  const mount = findProgram("mount", search);
  if (!mount || caches.length === 0) return { options: [], script: "" };
  const table = caches.map((cache) => {
    const [point, name] = [overlayOf(cache), overlayOf(cache).replace(/.*\//, "")];
    for (const part of ["upper", "work"]) madeFolder(join(disk, part, name));
    const folders = `upperdir=${PRIVATE_ROOT}/disk/upper/${name},workdir=${PRIVATE_ROOT}/disk/work/${name}`;
    return `overlay ${point} overlay lowerdir=${point}.lower,${folders},userxattr`;
  });
  const binds = caches.flatMap((cache) => [
    "--ro-bind",
    cache.path,
    `${overlayOf(cache)}.lower`,
    "--dir",
    overlayOf(cache),
  ]);
  return {
    options: ["--cap-add", "ALL", "--bind", disk, `${PRIVATE_ROOT}/disk`, ...binds],
    script: `echo '${table.join("\n")}' > ${PRIVATE_ROOT}/fstab; '${mount}' -n -a -T ${PRIVATE_ROOT}/fstab 2>/dev/null; `,
  };
}

export class TaskNamespace {
  private readonly mounted: string;

  private constructor(
    private readonly init: PipedProcess,
    private readonly pid: number,
  ) {
    this.mounted = this.mountTable(1);
  }

  static async open(search: ProgramSearch, caches: Cache[] = [], disk = ""): Promise<TaskNamespace> {
    const { options, script } = overlays(search, caches, disk);
    const init = Bun.spawn({
      cmd: [
        ...[needProgram("bwrap", search), ...NAMESPACES, "--as-pid-1"],
        ...[...hostMounts(), "--dir", PRIVATE_ROOT, ...options, ...bashScript(script + INIT_SCRIPT, search)],
      ],
      env: {},
      cwd: "/",
      detached: true,
      stdio: ["pipe", "pipe", "pipe"],
    });
    await awaitReady(init, /ready\n/);
    return new TaskNamespace(init, Number(readFileSync(`/proc/${init.pid}/task/${init.pid}/children`, "utf8")));
  }

  /** An overlay needs Linux 5.11, and a file system that takes one. */
  hasOverlay(cache: Cache): boolean {
    return this.mounted.includes(` ${overlayOf(cache)} `);
  }

  get closed(): boolean {
    return this.init.exitCode !== null || this.init.signalCode !== null;
  }

  /** The path by which the daemon opens a path in this mount namespace. */
  hostPath(path: string): string {
    return `/proc/${this.pid}/root${path}`;
  }

  /** The start of a command line that runs a program in these of the namespaces, and in the user namespace. */
  nsenterCommand(search: ProgramSearch, kinds: ("mount" | "pid" | "net")[]): string[] {
    const shared = ["user", ...kinds].map((kind) => `--${kind}`);
    return [needProgram("nsenter", search), "--target", String(this.pid), ...shared, "--preserve-credentials"];
  }

  mountTable(pid: number): string {
    return readFileSync(this.hostPath(`/proc/${pid}/mountinfo`), "utf8");
  }

  /** The processes that share a mount namespace with this one. */
  treeOf(pid: number): ProcessTree {
    const link = (member: number | string) => this.hostPath(`/proc/${member}/ns/mnt`);
    // Held open, so that no later mount namespace reuses its inode number.
    const held = openSync(link(pid), "r");
    const mountNamespace = readlinkSync(link(pid));
    const members = () =>
      tryReaddir(this.hostPath("/proc")).filter(
        (name) => /^\d+$/.test(name) && ifAccessible(() => readlinkSync(link(name))) === mountNamespace,
      );
    const signal = async (name: string, pids: string[]) => {
      this.init.stdin.write(`-${name} ${pids.join(" ")}\n`);
      await this.init.stdin.flush();
    };
    const isRunnable = (member: string) =>
      /\) [RS] [^)]*$/.test(ifAccessible(() => readFileSync(this.hostPath(`/proc/${member}/stat`), "utf8")) ?? "");
    return {
      // Parents stop first and go on last, so that no shell sees its job stop.
      freeze: async (isFrozen) => {
        const parentsFirst = () => (this.closed ? [] : members().sort((a, b) => Number(a) - Number(b)));
        if (!isFrozen) return this.closed ? undefined : signal("CONT", parentsFirst().reverse());
        for (let round = 0; round < MAX_FREEZE_ROUNDS && parentsFirst().some(isRunnable); round++) {
          await signal("STOP", parentsFirst());
          await Bun.sleep(1);
        }
      },
      count: async () => members().length,
      sockets: async () => socketsInProc(members().map((member) => this.hostPath(`/proc/${member}`))),
      kill: async () => {
        for (let left = members(); left.length > 0 && !this.closed; left = members()) {
          await signal("KILL", left);
          await Bun.sleep(1);
        }
        closeSync(held);
      },
    };
  }

  async close(): Promise<void> {
    await this.init.stdin.end();
    await this.init.exited;
  }
}
