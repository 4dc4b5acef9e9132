/** Runs a model's regular expression in another process: Bun cannot stop a worker thread in the middle of a match. */
import type { Hits, Scanner } from "../../agent/files/folder";
import { inTime, scan } from "../../agent/files/scan";

/** Ends a child that is in mid-match when the daemon is killed. */
const MAX_CPU_SECONDS = 60;

export class Matcher implements Scanner {
  private child: Bun.Subprocess | undefined;
  private answer: (hits: unknown) => void = () => {};

  constructor(private readonly pattern: RegExp) {}

  hits(texts: string[], signal: AbortSignal): Promise<Hits | null> {
    const { promise, resolve } = Promise.withResolvers<unknown>();
    this.answer = resolve;
    this.child ??= this.spawn();
    this.child.send([this.pattern, texts]);
    return inTime(promise, signal);
  }

  private spawn(): Bun.Subprocess {
    const script = `process.on("message", (job) => process.send((${scan})(...job)))`;
    return Bun.spawn(["/bin/sh", "-c", `ulimit -t ${MAX_CPU_SECONDS}; exec "$0" -e "$1"`, process.execPath, script], {
      // Acting as Bun, the binary would load the bunfig.toml of the folder that it starts in.
      cwd: "/",
      env: { BUN_BE_BUN: "1" },
      stdio: ["ignore", "ignore", "inherit"],
      ipc: (hits) => this.answer(hits),
      onExit: () => this.answer(null),
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.child?.kill("SIGKILL");
    await this.child?.exited;
  }
}
