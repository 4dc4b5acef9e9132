/** A command that the user typed, as the one step of its task. */
import { Refusal } from "../../../sync/refusal";
import type { Plan } from "../../agent/ports";
import { commandLine } from "../../task/plain";
import { MASK, type Masker } from "../../task/policy/secrets";
import type { ToolContext } from "../home/tool-context";
import type { Shell } from "../shell/shell";
import { windowsBash } from "../windows/job-worker";

const NOT_FOUND = 127;

/** The terminal that waits for a command's output. `notify` resolves once it has taken the bytes. */
export interface OutputSink {
  notify(notice: { event: "output"; source: "stdout" | "stderr"; base64: string }): Promise<void>;
}

/** What this daemon heard from the terminal. */
export interface TypedCommand {
  /** As the user gave it: the record's copy has its secrets masked. */
  command: string[];
  /** Gets every byte of the output, and slows the command if it is slow, as a pipe would. */
  terminal?: OutputSink;
}

export function typedPlan(
  shell: Shell,
  { workspace, masker, variables }: ToolContext,
  recorded: string[],
  typed?: TypedCommand,
): Plan {
  if (!typed && recorded.join().includes(MASK))
    throw new Refusal("The command held a secret, which was not stored. Run it again with baton exec.");
  const argv = typed?.command ?? recorded;
  return {
    need: { boundaries: ["host"], cautions: [], command: true },
    // Once quoted, or cut short for a title, a secret would not be recognised.
    action: { kind: "command", text: commandLine(argv.map((word) => masker.text(word))), target: workspace },
    inputs: [],
    async execute(execution) {
      const [name = "", ...args] = argv;
      const program = process.platform === "win32" && name === "bash" ? windowsBash({ variables, workspace }) : name;
      const { PATH } = variables;
      if (PATH && !program.includes("/") && !Bun.which(program, { PATH, cwd: workspace })) {
        const text = masker.text(`baton: no program called "${program}" is on the PATH.\n`);
        await typed?.terminal?.notify({ event: "output", source: "stderr", base64: Buffer.from(text).toBase64() });
        return { ok: false, exit: NOT_FOUND, text };
      }
      const pipe = typed?.terminal && pipeTo(typed.terminal, masker);
      const { exit } = await shell.exec([program, ...args], { ...execution, bytes: pipe?.push });
      pipe?.end();
      return { ok: exit === 0, exit };
    },
  };
}

function pipeTo(terminal: OutputSink, masker: Masker) {
  const masking = { stdout: masker.bytewise().knownStream(), stderr: masker.bytewise().knownStream() };
  const send = (source: keyof typeof masking, latin1: string) =>
    terminal.notify({ event: "output", source, base64: btoa(latin1) });
  return {
    push: (bytes: Uint8Array, source: keyof typeof masking) =>
      send(source, masking[source].push(Buffer.from(bytes).toString("latin1"))),
    end() {
      for (const source of ["stdout", "stderr"] as const) void send(source, masking[source].end());
    },
  };
}
