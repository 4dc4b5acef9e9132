/** A long-lived bash process, inside a sandbox or outside, that runs one program at a time and relays its output. */

import type { Subprocess } from "bun";
import { Refusal } from "../../../sync/refusal";
import type { StepContext } from "../../agent/ports";
import { CachedPromise } from "../os/cached-promise";
import { needProgram, type ProgramSearch } from "../os/programs";
import type { TcpSocket } from "./sockets";

export const KILLED = 137;
const STATUS_DIGITS = 3;
const DELIMITER_START = "\x01";
/** Ends the delimiter of a program that takes over the worker's standard input. */
const KEEPS_INPUT = "+";

/** The program that runs a command line. It is the only kind that a worker may be given after `prepare`. */
export const bashCommand = (bash: string, command: string): string[] => [bash, "--norc", "-c", "--", command, "bash"];

/** A fresh bash that waits for a folder and a command line. It is one line, so that errors give the right numbers. */
const SPARE_BASH = [
  'IFS= read -r -d "" baton_folder && IFS= read -r -d "" BASH_EXECUTION_STRING && cd -- "$baton_folder" || exit',
  "unset baton_folder; SECONDS=0; exec </dev/null",
  'eval -- "$BASH_EXECUTION_STRING"',
].join("; ");

/**
 * Reads NUL-terminated words: a delimiter, a folder, a count, and that many arguments. Ends both outputs with the
 * delimiter and the exit status. The two `cat`s turn Bun's sockets into pipes, without which `> /dev/stderr` fails.
 * `set -m` gives a program its own process group, so that its `kill 0` spares the worker; macOS needs the one group to
 * find them all. An empty delimiter starts a spare bash, which takes the next command if it is still alive. `coproc` is
 * under `eval` because macOS's bash cannot parse it.
 */
const SCRIPT = `
exec 8> >(exec "$1" 2>/dev/null) 9> >(exec "$1" >&2 2>/dev/null) 2>/dev/null
trap '' TERM INT HUP
become() {
  trap - TERM INT HUP
  [[ $baton_delimiter = *${KEEPS_INPUT} ]] || exec </dev/null
  exec >&8 2>&9 8>&- 9>&-
  cd -- "$baton_folder" && exec -- "\${baton_argv[@]}"
}
word() { IFS= read -r -d '' "$1"; }
echo $$
spare() { trap - TERM INT HUP; exec "$BASH" --norc -c '${SPARE_BASH}' bash >&8 2>&9 8>&- 9>&-; }
while word baton_delimiter; do
  if [[ ! $baton_delimiter ]]; then set -m; eval 'coproc baton_next { spare; }'; set +m; continue; fi
  word baton_folder && word baton_count || break
  baton_argv=()
  while ((baton_count--)); do word baton_word; baton_argv+=("$baton_word"); done
  if kill -0 "$baton_next_PID"; then printf '%s\\0' "$baton_folder" "\${baton_argv[4]}" >&"\${baton_next[1]}"; wait $!
  elif [[ $OSTYPE = linux* ]]; then set -m; become & set +m; wait $!; else (become); fi
  baton_status=$?
  printf '%s%03d' "$baton_delimiter" $baton_status >&8
  printf '%s%03d' "$baton_delimiter" $baton_status >&9
done`;

/** `-p` and `--norc` keep bash from running anything that the environment or the home folder names. */
export const bashScript = (script: string, search: ProgramSearch): string[] => [
  ...[needProgram("bash", search), "--norc", "-p", "-c", script],
  "baton",
];

export const workerCommand = (search: ProgramSearch): string[] => [
  ...bashScript(SCRIPT, search),
  needProgram("cat", search),
];

/** The processes of one worker: its own, and all that its programs started. */
export interface ProcessTree {
  count(): Promise<number>;
  sockets(): Promise<TcpSocket[]>;
  /** Returns when they are dead. */
  kill(): Promise<void>;
  /** Sends SIGSTOP and waits until they have stopped, or sends SIGCONT. */
  freeze?(isFrozen: boolean): Promise<void>;
}

export type PipedProcess = Subprocess<"pipe", "pipe", "pipe">;

/** Reads a starting process's stdout up to `end`. If it exits first, this throws with its stderr. */
export async function awaitReady(child: PipedProcess, end: RegExp): Promise<string> {
  let text = "";
  for await (const bytes of child.stdout.values({ preventCancel: true })) {
    text += Buffer.from(bytes).toString();
    if (end.test(text)) return text;
  }
  throw new Refusal(
    `The command could not be started: ${(await new Response(child.stderr).text()).trim()}. Run \`baton doctor\`.`,
  );
}

/** A worker's stdout or stderr, split at the delimiters. What comes between two programs is dropped. */
class OutputReader {
  private reading?: { delimiter: string; take(bytes: Buffer): Promise<void> } & PromiseWithResolvers<number>;
  private closed = false;

  constructor(stream: ReadableStream<Uint8Array>) {
    this.drain(stream).catch((error) => this.reading?.reject(error));
  }

  /** Gives the exit status. */
  until(delimiter: string, take: (bytes: Buffer) => Promise<void>): Promise<number> {
    if (this.closed) return Promise.resolve(KILLED);
    this.reading = { delimiter, take, ...Promise.withResolvers<number>() };
    return this.reading.promise;
  }

  private async drain(stream: ReadableStream<Uint8Array>): Promise<void> {
    let held = "";
    for await (const bytes of stream) {
      const { reading } = this;
      if (!reading) continue;
      const text = held + Buffer.from(bytes).toString("latin1");
      const end = delimiterIn(text, reading.delimiter);
      held = text.slice(end);
      if (end > 0) await reading.take(Buffer.from(text.slice(0, end), "latin1"));
      if (held.length < reading.delimiter.length + STATUS_DIGITS) continue;
      this.reading = undefined;
      reading.resolve(Number(held.slice(reading.delimiter.length, reading.delimiter.length + STATUS_DIGITS)));
      held = "";
    }
    this.closed = true;
    this.reading?.resolve(KILLED);
  }
}

/** Where the delimiter starts, or may be starting; else the length of the text. */
function delimiterIn(text: string, delimiter: string): number {
  const whole = text.indexOf(delimiter);
  if (whole !== -1) return whole;
  const last = text.lastIndexOf(DELIMITER_START);
  return last !== -1 && delimiter.startsWith(text.slice(last)) ? last : text.length;
}

/** Passes on one program's output, and gives its exit status. A reader that has stalled cannot hold up a stop. */
async function relay(
  reader: OutputReader,
  delimiter: string,
  source: "stdout" | "stderr",
  execution: StepContext,
): Promise<number> {
  const { signal } = execution;
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  let release = () => {};
  const abort = () => release();
  signal.addEventListener("abort", abort);
  const take = async (bytes: Buffer) => {
    const taken = execution.bytes?.(bytes, source);
    await execution.output(decoder.decode(bytes, { stream: true }), source);
    if (!taken || signal.aborted) return;
    await new Promise<void>((resolve, reject) => {
      release = resolve;
      taken.then(resolve, reject);
    });
  };
  const status = await reader.until(delimiter, take).finally(() => signal.removeEventListener("abort", abort));
  const rest = decoder.decode();
  if (rest) await execution.output(rest, source);
  return status;
}

/** What a pool needs of a worker. */
export type CommandWorker = Pick<BashWorker, "run" | "ended" | "hasLeftovers" | "end"> &
  Partial<Pick<BashWorker, "prepare" | "freeze" | "sockets">>;

export class BashWorker {
  private readonly readers: [OutputReader, OutputReader];
  private readonly ending = new CachedPromise<void>();
  /** Set once it has been told to end, whether or not that has worked. */
  ended = false;

  private constructor(
    private readonly child: PipedProcess,
    readonly pid: number,
    private readonly tree: ProcessTree,
    private readonly ownProcesses: number,
  ) {
    this.readers = [new OutputReader(child.stdout), new OutputReader(child.stderr)];
    // After a failure, the next call of `end` tries again.
    Promise.allSettled([child.exited.then(() => this.end())]);
  }

  /** `child` runs `workerCommand`. `treeOf` is given the worker's process id, as the worker sees it. */
  static async adopt(child: PipedProcess, treeOf: (pid: number) => ProcessTree): Promise<BashWorker> {
    const pid = Number(await awaitReady(child, /\n/));
    const tree = treeOf(pid);
    return new BashWorker(child, pid, tree, await tree.count());
  }

  /** A worker that has been given `input` can run nothing else. */
  async run(
    argv: string[],
    folder: string,
    execution: StepContext,
    input?: ReadableStream<Uint8Array>,
  ): Promise<number> {
    const { signal } = execution;
    if (signal.aborted) return KILLED;
    const delimiter = DELIMITER_START + crypto.randomUUID() + (input ? KEEPS_INPUT : "");
    const [stdout, stderr] = this.readers;
    const abort = () => Promise.allSettled([this.end()]);
    signal.addEventListener("abort", abort);
    try {
      const [status] = await Promise.all([
        relay(stdout, delimiter, "stdout", execution),
        relay(stderr, delimiter, "stderr", execution),
        this.send([delimiter, folder, String(argv.length), ...argv]).then(() => void this.feed(input).catch(abort)),
      ]);
      if (status === KILLED || this.ended || input) await this.end();
      return status;
    } catch (error) {
      await this.end();
      throw error;
    } finally {
      signal.removeEventListener("abort", abort);
    }
  }

  /** Starts the next command's bash while the model thinks, since starting bash is the largest part of a quick step. */
  async prepare(): Promise<void> {
    if (process.platform === "linux") await this.send([""]);
  }

  private async send(words: string[]): Promise<void> {
    this.child.stdin.write(`${words.join("\0")}\0`);
    await this.child.stdin.flush();
  }

  private async feed(input: ReadableStream<Uint8Array> | undefined): Promise<void> {
    for await (const bytes of input ?? []) {
      await this.child.stdin.write(bytes);
      await this.child.stdin.flush();
    }
  }

  /** Whether something that a program started is still running. */
  async hasLeftovers(): Promise<boolean> {
    return !this.ended && (await this.tree.count()) > this.ownProcesses;
  }

  async sockets(): Promise<TcpSocket[]> {
    return this.ended ? [] : this.tree.sockets();
  }

  async freeze(isFrozen: boolean): Promise<void> {
    if (!this.ended) await this.tree.freeze?.(isFrozen);
  }

  end(): Promise<void> {
    this.ended = true;
    return this.ending.get(() => this.tree.kill());
  }
}
