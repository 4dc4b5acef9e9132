/**
 * Two Linux settings that a process can only make for itself, and that last through exec. baton's own binary makes one
 * and then becomes the wanted program, so no C helper is needed and nothing of Bun stays in memory.
 */
import type { Environment } from "./environment";

const SETTINGS = {
  /** PR_SET_CHILD_SUBREAPER: orphans come to this process, so none can leave its tree. */
  adoptOrphans: "check(c.prctl(36, 1, 0, 0, 0));",
  /**
   * PR_SET_NO_NEW_PRIVS, then a Landlock domain with LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET, which needs Linux 6.12.
   * Descriptors 3 and 4 go on to the program; 5 is for this binary, and does not.
   */
  fenceAbstractSockets: `check(c.prctl(38, 1, 0, 0, 0));
    const scope = new BigUint64Array([0n, 0n, 1n]);
    check(c.syscall(446, check(c.syscall(444, ptr(scope), 24, 0)), 0, 0));
    const F_SETFD = 2, CLOSE_ON_EXEC = 1;
    for (const [fd, flags] of [[3, 0], [4, 0], [5, CLOSE_ON_EXEC]]) c.fcntl(fd, F_SETFD, flags);`,
};

/** Bun acts on variables such as BUN_OPTIONS, so the program's own travel under this prefix. */
const PREFIX = "PASS_";

const script = (setting: string) => `
  const { dlopen, ptr } = require("bun:ffi");
  const call = (count) => ({ args: Array(count).fill("i64"), returns: "i32" });
  const c = dlopen("libc.so.6", { prctl: call(5), syscall: call(4), fcntl: call(3), signal: call(2), execve: call(3) }).symbols;
  const check = (result) => { if (result < 0) throw new Error("the kernel refused a call"); return result; };
  ${setting}
  const SIGPIPE = 13, SIGXFSZ = 25;
  for (const ignoredByBun of [SIGPIPE, SIGXFSZ]) c.signal(ignoredByBun, 0);
  const held = [];
  const hold = (bytes) => (held.push(bytes), ptr(bytes));
  const text = (word) => hold(Buffer.from(word + "\\0"));
  const list = (words) => hold(new BigUint64Array([...words.map((word) => BigInt(text(word))), 0n]));
  const argv = JSON.parse(process.env.ARGV);
  const pairs = Object.entries(process.env).filter(([name]) => name.startsWith("${PREFIX}"));
  check(c.execve(text(argv[0]), list(argv), list(pairs.map((pair) => pair.join("=").slice(${PREFIX.length})))));`;

export interface Launch {
  cmd: string[];
  env: Environment;
}

/** This path still works after an upgrade has replaced the file. */
export const OWN_BINARY = `/proc/${process.pid}/exe`;

export const launchWith = (setting: keyof typeof SETTINGS, { cmd, env }: Launch, binary = OWN_BINARY): Launch => ({
  cmd: [binary, "-e", script(SETTINGS[setting])],
  env: {
    ...Object.fromEntries(Object.entries(env).map(([name, value]) => [PREFIX + name, value])),
    BUN_BE_BUN: "1",
    ARGV: JSON.stringify(cmd),
  },
});
