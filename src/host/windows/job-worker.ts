/** The worker for Windows: each program is started directly, in a job object that ends with the daemon. */

import { join } from "node:path";
import { Refusal } from "../../../sync/refusal";
import type { StepContext } from "../../agent/ports";
import { isWithin } from "../../task/policy/paths";
import { CachedPromise } from "../os/cached-promise";
import { tryRealpath } from "../os/fs";
import { type ProgramSearch, pathFolders } from "../os/programs";
import { type CommandWorker, KILLED } from "../shell/bash-worker";
import type { Environment } from "../shell/environment";
import { Job } from "./job";

/** How long a program's last output may take, when something that it left running keeps the pipe open. */
const LAST_OUTPUT_MS = 100;

/** Git's, since the approvals read commands as bash does. The `bash` on the PATH is WSL's, which sees other files. */
export function windowsBash({ variables, workspace }: ProgramSearch): string {
  const besideGit = pathFolders(variables).filter((folder) => tryRealpath(join(folder, "git.exe")));
  const bash = [
    ...besideGit.flatMap((folder) => [join(folder, ".."), join(folder, "../..")]),
    join(variables.PROGRAMFILES ?? "C:/Program Files", "Git"),
  ]
    .map((folder) => tryRealpath(join(folder, "bin/bash.exe")))
    .find((path) => path && !(workspace && isWithin(workspace, path)));
  if (!bash)
    throw new Refusal("On Windows, commands need the bash of Git for Windows. Install it: winget install Git.Git");
  return bash;
}

export class JobWorker implements CommandWorker {
  private readonly job = new Job();
  private readonly ending = new CachedPromise<void>();
  /** Set once it has been told to end, whether or not that has worked. */
  ended = false;

  constructor(private readonly env: Environment) {}

  async run(argv: string[], cwd: string, execution: StepContext, input?: ReadableStream<Uint8Array>): Promise<number> {
    const { signal } = execution;
    if (signal.aborted) return KILLED;
    const child = Bun.spawn(argv, { cwd, env: this.env, stdin: input, stderr: "pipe", windowsHide: true });
    const stopped = Promise.withResolvers<void>();
    const stop = () => stopped.resolve();
    let [isOver, passing] = [false, 0];
    const relay = async (source: "stdout" | "stderr") => {
      const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
      for await (const bytes of child[source]) {
        if (isOver) continue;
        passing++;
        await Promise.all([
          execution.bytes?.(bytes, source),
          execution.output(decoder.decode(bytes, { stream: true }), source),
        ]);
        passing--;
      }
    };
    const settle = async () => {
      await child.exited;
      do await Bun.sleep(LAST_OUTPUT_MS);
      while (!isOver && (passing > 0 || !(await this.hasLeftovers())));
    };
    signal.addEventListener("abort", stop);
    try {
      this.job.add(child.pid);
      await Promise.race([Promise.all([relay("stdout"), relay("stderr"), child.exited]), settle(), stopped.promise]);
      if (signal.aborted || input) await this.end();
      return signal.aborted ? KILLED : await child.exited;
    } catch (error) {
      child.kill();
      await this.end();
      throw error;
    } finally {
      isOver = true;
      signal.removeEventListener("abort", stop);
    }
  }

  async hasLeftovers(): Promise<boolean> {
    return !this.ended && this.job.count() > 0;
  }

  end(): Promise<void> {
    this.ended = true;
    return this.ending.get(() => this.job.end(KILLED));
  }
}
