/**
 * Commands that go on in the background, and the tool that reads and ends them. They end with their run,
 * but for servers.
 */
import * as z from "zod/mini";
import { messageOf, Refusal } from "../../../sync/refusal";
import { PAGE_BYTES } from "../../agent/files/content";
import { ProgramText } from "../../agent/gate/output";
import type { Result, StepContext, Tool } from "../../agent/ports";
import { oneLine } from "../../task/plain";
import type { Masker } from "../../task/policy/secrets";
import type { Shell } from "../shell/shell";

const MAX_RUNNING = 16;
/** Of those that have ended, this many can still be read. */
const MAX_ENDED = 32;
const MAX_WAIT_SECONDS = 3600;
/** Long enough to see a command that fails at once. */
const FIRST_LOOK_MS = 300;

class Job {
  private readonly stop = new AbortController();
  private readonly ended: Promise<void>;
  private readonly printed: ProgramText;
  private unread = "";
  private dropped = 0;
  result: Result | undefined;

  constructor(
    readonly id: number,
    readonly command: string,
    masker: Masker,
    run: (execution: StepContext) => Promise<Result>,
  ) {
    this.printed = new ProgramText(masker);
    // Masked here, or a secret could reach the model in two halves, one with each look.
    const masking = { stdout: masker.stream(), stderr: masker.stream() };
    const output: StepContext["output"] = async (text, source = "stdout") =>
      this.add(this.printed.push(masking[source].push(text), source));
    this.ended = run({ signal: this.stop.signal, output })
      .catch((error): Result => ({ ok: false, text: `\n[${messageOf(error)}]` }))
      .then((result) => {
        for (const source of ["stdout", "stderr"] as const) this.add(this.printed.push(masking[source].end(), source));
        this.result = result;
      });
  }

  /** Settles when it has ended, and so has any process that got away from it. */
  gone(): Promise<void> {
    return this.ended.then(() => this.result?.remains);
  }

  kill(): Promise<void> {
    if (!this.result) this.stop.abort();
    return this.ended;
  }

  /** Until it ends, the time is up or the signal comes. */
  async wait(ms: number, signal: AbortSignal): Promise<void> {
    const { promise: over, resolve } = Promise.withResolvers<void>();
    const giveUp = () => resolve();
    const timer = setTimeout(giveUp, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", giveUp);
    await Promise.race([this.ended, over]);
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
  }

  /** What it has printed since the last look, and how it stands. `news` is the sandbox's. */
  look(news: string[] = []): Result {
    const { id, result } = this;
    this.add(this.printed.end());
    const gap = this.dropped > 0 ? `[${this.dropped} earlier characters left out.]\n` : "";
    const output = gap + this.unread.toWellFormed();
    [this.unread, this.dropped] = ["", 0];
    const running = [`Job ${id} is running. Read or kill it with the job tool.`, ...news].join(" ");
    if (!result) return { ok: true, text: `${output}\n[${running}]` };
    if (this.stop.signal.aborted) return { ok: true, text: `${output}\n[Job ${id} was killed.]` };
    return { ...result, text: `${output}\n[Job ${id} has ended.]${result.text ?? " [Exit status 0.]"}` };
  }

  private add(text: string): void {
    const whole = this.unread + text;
    this.dropped += Math.max(0, whole.length - PAGE_BYTES);
    this.unread = whole.slice(-PAGE_BYTES);
  }
}

const lookAt = async (job: Job, shell: Shell): Promise<Result> => job.look(job.result ? [] : await shell.news());

export class Jobs {
  private all: Job[] = [];

  constructor(private readonly masker: Masker) {}

  async start(
    command: string,
    run: (execution: StepContext) => Promise<Result>,
    signal: AbortSignal,
    shell: Shell,
  ): Promise<Result> {
    if (this.all.filter(({ result }) => !result).length >= MAX_RUNNING)
      throw new Refusal(`${MAX_RUNNING} jobs are running, which is the limit. Kill one first.`);
    const job = new Job((this.all.at(-1)?.id ?? 0) + 1, command, this.masker, run);
    const forgotten = this.all.filter(({ result }) => result).slice(0, -MAX_ENDED);
    this.all = [...this.all.filter((other) => !forgotten.includes(other)), job];
    await job.wait(FIRST_LOOK_MS, signal);
    if (!signal.aborted)
      return { ...(await lookAt(job, shell)), remains: job.result ? job.result.remains : job.gone() };
    await job.kill();
    return { ...job.look(), ok: false };
  }

  find(id: number): Job {
    const job = this.all.find((each) => each.id === id);
    if (job) return job;
    const known = this.all.map((each) => `${each.id} (${oneLine(each.command, 40)})`).join(", ");
    throw new Refusal(
      `There is no job ${id}. ${known ? `There are: ${known}.` : "Jobs end when the task stops or moves."}`,
    );
  }
}

const Arguments = z.object({
  id: z.number(),
  wait: z.optional(z.number().check(z.gte(0), z.lte(MAX_WAIT_SECONDS))),
  kill: z.optional(z.boolean()),
});

export const jobTool = (jobs: Jobs, shell: Shell): Tool<z.infer<typeof Arguments>> => ({
  name: "job",
  description: "Read a background job's new output, after waiting up to wait seconds for its end. Or kill it.",
  schema: Arguments,
  awaitsBackground: true,
  async plan({ id, wait = 0, kill }) {
    const job = jobs.find(id);
    return {
      need: { boundaries: ["read"], cautions: [], command: false },
      action: { kind: "read", text: `${kill ? "kill " : ""}${id}: ${oneLine(job.command, 60)}` },
      inputs: [],
      check: "repeat",
      async execute({ signal }) {
        await (kill ? job.kill() : job.wait(wait * 1000, signal));
        return lookAt(job, shell);
      },
    };
  },
});
