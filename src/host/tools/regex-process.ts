/** Runs a model's regular expression in another process: Bun cannot stop a worker thread in the middle of a match. */
import type { Hits, Scanner } from "../../agent/files/folder";
import { inTime, scan } from "../../agent/files/regex-match";
import { commandFor, withCpuLimit } from "../os/helper-process";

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
    return Bun.spawn(withCpuLimit(commandFor("matcher"), MAX_CPU_SECONDS), {
      cwd: "/",
      env: {},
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

/** The child's side. It lives until the daemon lets go of it. */
export function serveMatches(): void {
  process.on("message", ([pattern, texts]: [RegExp, string[]]) => process.send?.(scan(pattern, texts)));
}
