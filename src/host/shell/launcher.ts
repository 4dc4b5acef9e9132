/**
 * The `launcher` helper process, for two Linux settings that a process can only make for itself and that survive exec:
 * child subreaper and Landlock. baton's own binary makes one and then execs the wanted program, so no C helper is
 * needed and nothing of Bun stays in memory.
 */
import { dlopen, ptr } from "bun:ffi";
import { commandFor } from "../os/helper-process";
import type { Environment } from "./environment";

const [PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS] = [36, 38];
const [LANDLOCK_CREATE_RULESET, LANDLOCK_RESTRICT_SELF] = [444, 446];
const [F_SETFD, CLOSE_ON_EXEC] = [2, 1];
const [SIGPIPE, SIGXFSZ] = [13, 25];
/** Bun acts on variables such as BUN_OPTIONS, so the program's own travel under this prefix. */
const PREFIX = "PASS_";

const loadC = () =>
  dlopen("libc.so.6", {
    prctl: { args: ["i64", "i64", "i64", "i64", "i64"], returns: "i32" },
    syscall: { args: ["i64", "i64", "i64", "i64"], returns: "i32" },
    fcntl: { args: ["i64", "i64", "i64"], returns: "i32" },
    signal: { args: ["i64", "i64"], returns: "i32" },
    execve: { args: ["i64", "i64", "i64"], returns: "i32" },
  }).symbols;
type C = ReturnType<typeof loadC>;

function check(result: number): number {
  if (result < 0) throw new Error("the kernel refused a call");
  return result;
}

const SETTINGS = {
  /** Makes this process a child subreaper: orphans are reparented to it, so none can leave its tree. */
  adoptOrphans(c: C) {
    check(c.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0));
  },
  /**
   * A Landlock domain with LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET, which needs Linux 6.12. Descriptors 3 and 4 go on to
   * the program; 5 is for this binary, and does not.
   */
  fenceAbstractSockets(c: C) {
    check(c.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    const scope = new BigUint64Array([0n, 0n, 1n]);
    const rules = check(c.syscall(LANDLOCK_CREATE_RULESET, ptr(scope), scope.byteLength, 0));
    check(c.syscall(LANDLOCK_RESTRICT_SELF, rules, 0, 0));
    for (const file of [3, 4, 5]) c.fcntl(file, F_SETFD, file === 5 ? CLOSE_ON_EXEC : 0);
  },
};

export interface SpawnSpec {
  cmd: string[];
  env: Environment;
}

export const launchWith = (setting: keyof typeof SETTINGS, { cmd, env }: SpawnSpec, binary?: string): SpawnSpec => ({
  cmd: commandFor("launcher", binary),
  env: {
    ...Object.fromEntries(Object.entries(env).map(([name, value]) => [PREFIX + name, value])),
    SETTING: setting,
    ARGV: JSON.stringify(cmd),
  },
});

/** The helper's side of `launchWith`. It returns only by throwing. */
export function runLauncher(): void {
  const c = loadC();
  const { SETTING, ARGV = "" } = process.env;
  const apply = Object.entries(SETTINGS).find(([name]) => name === SETTING)?.[1];
  if (!apply) throw new Error("the launcher was given no setting");
  apply(c);
  for (const ignoredByBun of [SIGPIPE, SIGXFSZ]) c.signal(ignoredByBun, 0);

  const held: unknown[] = [];
  const hold = (bytes: Buffer | BigUint64Array) => {
    held.push(bytes);
    return ptr(bytes);
  };
  const text = (word = "") => hold(Buffer.from(`${word}\0`));
  const list = (words: string[]) => hold(new BigUint64Array([...words.map((word) => BigInt(text(word))), 0n]));
  const argv: string[] = JSON.parse(ARGV);
  const pairs = Object.entries(process.env).filter(([name]) => name.startsWith(PREFIX));
  check(c.execve(text(argv[0]), list(argv), list(pairs.map((pair) => pair.join("=").slice(PREFIX.length)))));
}
