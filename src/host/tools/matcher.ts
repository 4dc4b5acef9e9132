/**
 * Runs a model's regular expression in another process. A bad one can backtrack for hours, and a worker thread cannot
 * be stopped in the middle of a match.
 */
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";

const BATCH_DEADLINE_MS = 5000;
/** Ends a child that is in mid-match when the daemon is killed. */
const MAX_CPU_SECONDS = 60;

/** For each text, its matching lines' numbers and the columns of the matches. Null if the pattern is too slow. */
const Hits = z.nullable(z.array(z.array(z.tuple([z.number(), z.number()]))));
type Hits = z.infer<typeof Hits>;

/** Sent to the child as source text, so it may use nothing from outside itself. */
function scan(pattern: RegExp, texts: string[]): Hits {
  return texts.map((text) => {
    const found: [number, number][] = [];
    const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
    for (const [index, line] of lines.entries()) {
      const column = line.search(pattern);
      if (column !== -1) found.push([index, column]);
    }
    return found;
  });
}

export class Matcher implements AsyncDisposable {
  private child: Bun.Subprocess | undefined;
  private answer: (hits: unknown) => void = () => {};
  /** Words and escaped characters cannot backtrack, and most searches are only those: they need no process. */
  private readonly harmless: boolean;

  constructor(private readonly pattern: RegExp) {
    this.harmless = pattern.source.length < 200 && !/[*+?{(]/.test(pattern.source.replace(/\\./g, ""));
  }

  async hits(texts: string[], signal: AbortSignal): Promise<NonNullable<Hits>> {
    signal.throwIfAborted();
    const hits = this.harmless ? scan(this.pattern, texts) : await this.inChild(texts, signal);
    if (!hits) throw new Refusal("That pattern takes too long. Simplify it: avoid nested or adjacent repeats.");
    return hits;
  }

  private async inChild(texts: string[], signal: AbortSignal): Promise<Hits> {
    const { promise, resolve } = Promise.withResolvers<unknown>();
    this.answer = resolve;
    this.child ??= this.spawn();
    const giveUp = () => resolve(null);
    const deadline = setTimeout(giveUp, BATCH_DEADLINE_MS);
    signal.addEventListener("abort", giveUp);
    this.child.send([this.pattern, texts]);
    const hits = await promise;
    clearTimeout(deadline);
    signal.removeEventListener("abort", giveUp);
    signal.throwIfAborted();
    return Hits.parse(hits);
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
