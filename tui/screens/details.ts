/** A task's artifacts, and the controls that are needed less often. */
import { isUtf8 } from "node:buffer";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { artifactPieces } from "../../src/client/artifacts";
import { shortAmount } from "../../src/task/amount";
import { Erasable } from "../../src/task/records";
import { artifactsOf, attachmentsOf, type Input, lastReply, textOf } from "../../src/task/state";
import { WORDING } from "../../src/task/wording";
import { Refusal } from "../../sync/refusal";
import { confirm } from "../pages/decision";
import type { Stage } from "../pages/page";
import { blocksOf, Reader } from "../pages/sheet";
import type { Steering } from "../steering";
import { textIn, wrap } from "../text";
import { codeLines } from "../views/code";
import { WORDS } from "../wording";
import { finishProgram } from "./program";

const MAX_SHOWN_BYTES = 1024 * 1024;

export function pickArtifact(stage: Stage, { state }: Steering): void {
  const attached = [...state.inputs.values()].flatMap(({ source }) => attachmentsOf(source));
  const all = [...artifactsOf(state), ...attached].reverse();
  if (all.length === 0) throw new Refusal(WORDS[stage.language].told.noArtifacts);
  stage.composer.pick(WORDS[stage.language].pick.artifact, () =>
    all.map(({ name, size }) => ({
      label: name,
      note: `${shortAmount(size)}B`,
      pick: () => stage.attempt(() => showArtifact(stage, state.id, name)),
    })),
  );
}

/** What a terminal cannot show is written to a file. */
async function showArtifact(stage: Stage, task: string, name: string): Promise<void> {
  const bytes = Buffer.concat(await Array.fromAsync(artifactPieces(stage.connection, task, name)));
  if (bytes.length > MAX_SHOWN_BYTES || bytes.includes(0) || !isUtf8(bytes)) {
    const path = join(mkdtempSync(join(tmpdir(), "baton-")), basename(name));
    writeFileSync(path, bytes);
    return stage.tell(WORDS[stage.language].told.saved(path));
  }
  const lines = codeLines(bytes.toString(), name);
  stage.open(new Reader(stage, name, (width) => blocksOf(lines, (line) => wrap(line, width, { exact: true }), textIn)));
}

export function forget(stage: Stage, { state }: Steering, word: string): void {
  const what = Erasable.safeParse(word.replace(/^--/, "")).data;
  if (!what) throw new Refusal(WORDS[stage.language].told.usage(`/forget ${Erasable.options.join("|")}`));
  confirm(stage, {
    title: WORDS[stage.language].told.forget(WORDING[state.language].erasable[what]),
    lines: [WORDS[stage.language].told.forgetting],
    run() {
      if (what === "history") stage.showList();
      return finishProgram(stage, ["forget", state.id, `--${what}`]);
    },
  });
}

function lastUnused({ state }: Steering): Input {
  const last = [...state.inputs.values()].findLast((input) => input.state === "queued" || input.state === "received");
  if (!last) throw new Refusal(WORDS[state.language].told.noInput);
  return last;
}

export const retract = (task: Steering): Promise<void> => task.request({ kind: "retract", input: lastUnused(task).id });

export async function revise(stage: Stage, task: Steering, text: string): Promise<void> {
  const input = lastUnused(task);
  if (text) await task.request({ kind: "revise", input: input.id, text });
  else stage.composer.editor.set(`/revise ${textOf(input)}`);
}

export function copyReply(stage: Stage, { state }: Steering): void {
  const text = lastReply(state.main)?.record.body?.text;
  if (!text) throw new Refusal(WORDS[stage.language].told.noReply);
  stage.terminal.copy(text);
  stage.tell(WORDS[stage.language].told.copied);
}
