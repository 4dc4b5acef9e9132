/**
 * What all of one task's Linux sandboxes share: a loopback network, a process table, and scratch space in memory. So a
 * later command can reach or kill an earlier one's server, whatever each may do to files. When the room's first
 * process ends, the kernel kills all the others.
 */
import { closeSync, mkdirSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { Refusal } from "../../../../sync/refusal";
import { ifAccessible, tryReaddir, tryReadlink } from "../../os/fs";
import { needProgram, type Search } from "../../os/programs";
import { bashScript, greeting, type Piped, type Tree } from "../../shell/bash-worker";

/** The room's own files. No sandbox sees this folder itself. */
export const STORE = "/.baton";
/**
 * A bubblewrap that dies while it starts leaves its child waiting for ever. So it is given no way to die with the
 * daemon, neither `--die-with-parent` nor a pipe to write to. The room ends when its first process's input does.
 */
export const NAMESPACES = ["--unshare-user", "--unshare-pid", "--unshare-net"];

/** As process 1 it cannot be signalled from inside. It signals on request, since process ids differ outside. */
const KEEPER = "echo ready; while read -r order; do kill $order 2>/dev/null; done";
/** Processes that wake one another are not waited for. */
const MAX_FREEZE_ROUNDS = 200;

function machine(): string[] {
  return tryReaddir("/").flatMap((name) => {
    const path = `/${name}`;
    const link = tryReadlink(path);
    if (link) return ["--symlink", link, path];
    return path === "/proc" ? ["--proc", path] : ["--dev-bind-try", path, path];
  });
}

export class TaskNamespace {
  private constructor(
    private readonly keeper: Piped,
    private readonly pid: number,
    /** Whether each cache has a private, writable layer under `STORE/layers`. */
    readonly layered: boolean,
  ) {}

  static async open(search: Search, caches: string[]): Promise<TaskNamespace> {
    const layers = caches.flatMap((cache) => ["--overlay-src", cache, "--tmp-overlay", `${STORE}/layers${cache}`]);
    const keeper = Bun.spawn({
      cmd: [
        ...[needProgram("bwrap", search), ...NAMESPACES, "--as-pid-1"],
        ...[...machine(), "--dir", STORE, ...layers, ...bashScript(KEEPER, search)],
      ],
      env: {},
      cwd: "/",
      detached: true,
      stdio: ["pipe", "pipe", "pipe"],
    });
    try {
      await greeting(keeper, /ready\n/);
      const pid = Number(readFileSync(`/proc/${keeper.pid}/task/${keeper.pid}/children`, "utf8"));
      return new TaskNamespace(keeper, pid, caches.length > 0);
    } catch (error) {
      // Layers need bubblewrap 0.11 and a file system that takes them. Without them, caches are read-only.
      if (error instanceof Refusal && caches.length > 0) return await TaskNamespace.open(search, []);
      throw error;
    }
  }

  get closed(): boolean {
    return this.keeper.exitCode !== null || this.keeper.signalCode !== null;
  }

  /** The daemon's way to a path in the room. */
  reach(path: string): string {
    return `/proc/${this.pid}/root${path}`;
  }

  folder(path: string): string {
    mkdirSync(this.reach(path), { recursive: true });
    return path;
  }

  /** The start of a command line that runs a program in the room. */
  entrance(search: Search, network: boolean): string[] {
    const shared = ["--user", "--mount", "--pid", ...(network ? [] : ["--net"])];
    return [needProgram("nsenter", search), "--target", String(this.pid), ...shared, "--preserve-credentials"];
  }

  mountTable(pid: number): string {
    return readFileSync(this.reach(`/proc/${pid}/mountinfo`), "utf8");
  }

  /** The processes that share a mount namespace with this one. */
  treeOf(pid: number): Tree {
    const link = (member: number | string) => this.reach(`/proc/${member}/ns/mnt`);
    // Held open so that no later sandbox gets the same number.
    const held = openSync(link(pid), "r");
    const namespace = readlinkSync(link(pid));
    const members = () =>
      tryReaddir(this.reach("/proc")).filter(
        (name) => /^\d+$/.test(name) && ifAccessible(() => readlinkSync(link(name))) === namespace,
      );
    const signal = async (name: string, pids: string[]) => {
      this.keeper.stdin.write(`-${name} ${pids.join(" ")}\n`);
      await this.keeper.stdin.flush();
    };
    const isAwake = (member: string) =>
      /\) [RS] [^)]*$/.test(ifAccessible(() => readFileSync(this.reach(`/proc/${member}/stat`), "utf8")) ?? "");
    return {
      // Parents stop first and go on last, so that no shell sees its job stop.
      freeze: async (isFrozen) => {
        const eldestFirst = () => (this.closed ? [] : members().sort((a, b) => Number(a) - Number(b)));
        if (!isFrozen) return this.closed ? undefined : signal("CONT", eldestFirst().reverse());
        for (let round = 0; round < MAX_FREEZE_ROUNDS && eldestFirst().some(isAwake); round++) {
          await signal("STOP", eldestFirst());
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
    await this.keeper.stdin.end();
    await this.keeper.exited;
  }
}
