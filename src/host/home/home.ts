/** The paths of a device's home: its config, store, keys and socket. Every command loads this, so it stays small. */
import { appendFileSync, chmodSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import envPaths from "env-paths";
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Variables } from "../os/variables";

/** A Unix socket's path must fit in 104 bytes on macOS. */
const MAX_SOCKET_BYTES = 100;
const OWN_NAME =
  /^(config\.toml|baton\.db.*|(device|trusted-hooks|keys)\.json.*|portal-token.*|daemon\.(log|lock)|mcp(\.json)?|run|blobs|snapshots|tasks|workspaces)$/;

export function homeOf(variables: Variables) {
  const usual = envPaths("baton", { suffix: "" });
  const chosen = variables.BATON_HOME && resolve(variables.BATON_HOME);
  const root = chosen || resolve(usual.data);
  const socket = join(root, "run", "control.sock");
  const shortSocket = `/tmp/baton-${process.getuid?.()}/${Bun.hash(root).toString(36)}.sock`;
  return {
    root,
    config: join(chosen || usual.config, "config.toml"),
    socket: process.platform === "win32" || Buffer.byteLength(socket) <= MAX_SOCKET_BYTES ? socket : shortSocket,
    database: join(root, "baton.db"),
    lock: join(root, "daemon.lock"),
    key: join(root, "device.json"),
    /** The model keys that `baton setup` saved. */
    modelKeys: join(root, "keys.json"),
    /** The versions of repositories' hooks that the user trusts. */
    trustedHooks: join(root, "trusted-hooks.json"),
    /** Lets a Wayland desktop be shared again with no dialog, if the user chose that there. */
    portalToken: join(root, "portal-token"),
    log: join(root, "daemon.log"),
    blobs: join(root, "blobs"),
    /** What each MCP server last offered. */
    mcp: join(root, "mcp"),
    /** The history of every folder that tasks have worked in, and the contents that it names. */
    snapshots: join(root, "snapshots"),
    /** The user's own home folder, whose private files no history holds. */
    userHome: variables.HOME || homedir(),
    /** What a task keeps besides records and blobs: `staging`, `attachments` and `sandbox`. */
    task: (id: string) => join(root, "tasks", id),
    /** Folders made for tasks that were handed to this device. */
    workspaces: join(root, "workspaces"),
    /** The git worktrees of tasks that were started with one. */
    worktrees: join(root, "workspaces", "worktrees"),
  };
}
export type Home = ReturnType<typeof homeOf>;

/** A folder that holds other things too keeps its permissions, and baton's own parts are private one by one. */
export function makeHome({ root, database, blobs, workspaces, task }: Home): void {
  try {
    mkdirSync(root, { recursive: true, mode: 0o700 });
    if (readdirSync(root).every((name) => OWN_NAME.test(name))) return void chmodSync(root, 0o700);
    for (const folder of [blobs, workspaces, task("")]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (!existsSync(database)) appendFileSync(database, "", { mode: 0o600 });
  } catch (error) {
    throw new Refusal(`Cannot use ${root} as baton's home (${messageOf(error)}). Set BATON_HOME to a folder of yours.`);
  }
}
