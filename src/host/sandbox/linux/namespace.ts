/**
 * The namespaces that all of one task's Linux sandboxes share: network (a private loopback), PID, and a mount namespace
 * with scratch space in tmpfs. So a later command can reach or kill an earlier one's server, whatever each may do to
 * files. When the namespace's process 1 ends, the kernel kills all the others.
 */
import { closeSync, mkdirSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { Refusal } from "../../../../sync/refusal";
import { ifAccessible, tryReaddir, tryReadlink } from "../../os/fs";
import { needProgram, type ProgramSearch } from "../../os/programs";
import { awaitReady, bashScript, type PipedProcess, type ProcessTree } from "../../shell/bash-worker";

/** Holds the scratch space, overlays and placeholders. No sandbox sees this folder itself. */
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

export class TaskNamespace {
  private constructor(
    private readonly init: PipedProcess,
    private readonly pid: number,
    /** Whether each cache has a private, writable overlay under `PRIVATE_ROOT/layers`. */
    readonly hasOverlays: boolean,
  ) {}

  static async open(search: ProgramSearch, caches: string[]): Promise<TaskNamespace> {
    const layers = caches.flatMap((cache) => [
      "--overlay-src",
      cache,
      "--tmp-overlay",
      `${PRIVATE_ROOT}/layers${cache}`,
    ]);
    const init = Bun.spawn({
      cmd: [
        ...[needProgram("bwrap", search), ...NAMESPACES, "--as-pid-1"],
        ...[...hostMounts(), "--dir", PRIVATE_ROOT, ...layers, ...bashScript(INIT_SCRIPT, search)],
      ],
      env: {},
      cwd: "/",
      detached: true,
      stdio: ["pipe", "pipe", "pipe"],
    });
    try {
      await awaitReady(init, /ready\n/);
      const pid = Number(readFileSync(`/proc/${init.pid}/task/${init.pid}/children`, "utf8"));
      return new TaskNamespace(init, pid, caches.length > 0);
    } catch (error) {
      // Overlays need bubblewrap 0.11 and a file system that takes them. Without them, caches are read-only.
      if (error instanceof Refusal && caches.length > 0) return await TaskNamespace.open(search, []);
      throw error;
    }
  }

  get closed(): boolean {
    return this.init.exitCode !== null || this.init.signalCode !== null;
  }

  /** The path by which the daemon opens a path in this mount namespace. */
  hostPath(path: string): string {
    return `/proc/${this.pid}/root${path}`;
  }

  folder(path: string): string {
    mkdirSync(this.hostPath(path), { recursive: true });
    return path;
  }

  /** The start of a command line that runs a program in these namespaces. */
  nsenterCommand(search: ProgramSearch, network: boolean): string[] {
    const shared = ["--user", "--mount", "--pid", ...(network ? [] : ["--net"])];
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
