/**
 * Runs a program outside any PID namespace, under a reaper: a bash that kills the program's whole process tree when the
 * daemon's pipe closes. A stop and a crash of the daemon thus take the same path.
 */
import { readFileSync } from "node:fs";
import { ifAccessible, tryReaddir } from "../os/fs";
import { commandFor } from "../os/helper-process";
import { needProgram, type ProgramSearch } from "../os/programs";
import { BashWorker, bashScript, workerCommand } from "./bash-worker";
import type { Environment } from "./environment";
import { launchWith, type SpawnSpec } from "./launcher";
import { socketsByLsof, socketsInProc } from "./sockets";

/**
 * On Linux the reaper is a child subreaper, so killing its children until it has none leaves nothing. One failed kill
 * only means that they had just died. It gives up when the same ones resist twice: they are another user's, through
 * sudo.
 */
const KILL_ADOPTED = `
  while baton_pids=; read -r baton_pids < /proc/$$/task/$$/children; [[ $baton_pids ]]; do
    kill -KILL $baton_pids && continue
    [[ $baton_pids = "$baton_resisted" ]] && break
    baton_resisted=$baton_pids
  done`;

/**
 * macOS has no subreaper. It kills the process group, and finds those that left it by a variable in their environment.
 */
const KILL_MARKED = `
  kill -KILL %1
  /bin/ps axeww -o pid=,command= | while read -r baton_pid baton_line; do
    [[ $baton_line = *"BATON_RUNNER=$baton_id"* ]] && kill -KILL $baton_pid
  done`;

const script = (killAll: string) => `
baton_cat=$1 baton_id=$2; shift 2
exec 7>&2 2>/dev/null
end() { trap '' USR1 TERM INT HUP; ${killAll}
  exit; }
trap end USR1 TERM INT HUP
set -m
{ "$baton_cat"; kill -USR1 $$; } | { BATON_RUNNER=$baton_id "$@" 2>&7 7>&-; kill -USR1 $$; } &
wait
end`;

function childrenOf(pid: number | string): string[] {
  const lists = tryReaddir(`/proc/${pid}/task`).map((thread) =>
    ifAccessible(() => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8")),
  );
  return lists.flatMap((list) => list?.match(/\d+/g) ?? []);
}

const descendantsOf = (pid: number | string): string[] =>
  childrenOf(pid).flatMap((child) => [child, ...descendantsOf(child)]);

/** The ids of the processes in a worker's process group. */
async function groupOf(worker: number): Promise<number[]> {
  const table = await new Response(Bun.spawn(["/bin/ps", "ax", "-o", "pid=,pgid="], { env: {} }).stdout).text();
  const rows = table.split("\n").map((row) => row.trim().split(/\s+/).map(Number));
  const group = rows.find(([pid]) => pid === worker)?.[1];
  return rows.flatMap(([pid = 0, pgid]) => (pgid === group ? pid : []));
}

const adopts = process.platform === "linux";

/** How to start a program under a reaper. Closing its standard input ends it, and all that it started. */
export function underReaper(search: ProgramSearch, env: Environment, program: string[]): SpawnSpec {
  if (process.platform === "win32") return { cmd: [...commandFor("job"), ...program], env };
  const cmd = [
    ...bashScript(script(adopts ? KILL_ADOPTED : KILL_MARKED), search),
    ...[needProgram("cat", search), crypto.randomUUID(), ...program],
  ];
  return adopts ? launchWith("adoptOrphans", { cmd, env }) : { cmd, env };
}

/** `wrapper` is a program, with its arguments, that confines the worker. */
export function startReapedWorker(
  search: ProgramSearch,
  env: Environment,
  wrapper: string[] = [],
): Promise<BashWorker> {
  const reaper = Bun.spawn({
    ...underReaper(search, env, [...wrapper, ...workerCommand(search)]),
    cwd: "/",
    detached: true,
    stdio: ["pipe", "pipe", "pipe"],
  });
  return BashWorker.adopt(reaper, (worker) => ({
    count: async () => (adopts ? childrenOf(reaper.pid) : await groupOf(worker)).length,
    sockets: async () =>
      adopts
        ? socketsInProc(descendantsOf(reaper.pid).map((pid) => `/proc/${pid}`))
        : socketsByLsof(["-p", (await groupOf(worker)).join()]),
    async kill() {
      reaper.kill("SIGUSR1");
      await reaper.exited;
    },
  }));
}
