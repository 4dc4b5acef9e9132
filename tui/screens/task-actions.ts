/** The smaller commands on one task: `/artifacts`, `/forget`, `/retract`, `/revise` and `/copy`. */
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
import { blocksOf, TextPage } from "../pages/overlay";
import type { Ui } from "../pages/page";
import type { TaskController } from "../task-controller";
import { textIn, wrap } from "../text";
import { codeLines } from "../views/code";
import { WORDS } from "../wording";
import { finishCliCommand } from "./cli-command";

const MAX_SHOWN_BYTES = 1024 * 1024;

export function pickArtifact(ui: Ui, { state }: TaskController): void {
  const attached = [...state.inputs.values()].flatMap(({ source }) => attachmentsOf(source));
  const all = [...artifactsOf(state), ...attached].reverse();
  if (all.length === 0) throw new Refusal(WORDS[ui.language].messages.noArtifacts);
  ui.composer.pick(WORDS[ui.language].pick.artifact, () =>
    all.map(({ name, size }) => ({
      label: name,
      note: `${shortAmount(size)}B`,
      pick: () => ui.enqueue(() => showArtifact(ui, state.id, name)),
    })),
  );
}

/** What a terminal cannot show is written to a file. */
async function showArtifact(ui: Ui, task: string, name: string): Promise<void> {
  const bytes = Buffer.concat(await Array.fromAsync(artifactPieces(ui.connection, task, name)));
  if (bytes.length > MAX_SHOWN_BYTES || bytes.includes(0) || !isUtf8(bytes)) {
    const path = join(mkdtempSync(join(tmpdir(), "baton-")), basename(name));
    writeFileSync(path, bytes);
    return ui.showMessage(WORDS[ui.language].messages.saved(path));
  }
  const lines = codeLines(bytes.toString(), name);
  ui.open(new TextPage(ui, name, (width) => blocksOf(lines, (line) => wrap(line, width, { exact: true }), textIn)));
}

export function forget(ui: Ui, { state }: TaskController, word: string): void {
  const what = Erasable.safeParse(word.replace(/^--/, "")).data;
  if (!what) throw new Refusal(WORDS[ui.language].messages.usage(`/forget ${Erasable.options.join("|")}`));
  confirm(ui, {
    title: WORDS[ui.language].messages.forget(WORDING[state.language].erasable[what]),
    lines: [WORDS[ui.language].messages.forgetting],
    run() {
      if (what === "history") ui.showList();
      return finishCliCommand(ui, ["forget", state.id, `--${what}`]);
    },
  });
}

function lastUnused({ state }: TaskController): Input {
  const last = [...state.inputs.values()].findLast((input) => input.state === "queued" || input.state === "received");
  if (!last) throw new Refusal(WORDS[state.language].messages.noInput);
  return last;
}

export const retract = (task: TaskController): Promise<void> =>
  task.request({ kind: "retract", input: lastUnused(task).id });

export async function revise(ui: Ui, task: TaskController, text: string): Promise<void> {
  const input = lastUnused(task);
  if (text) await task.request({ kind: "revise", input: input.id, text });
  else ui.composer.editor.set(`/revise ${textOf(input)}`);
}

export function copyReply(ui: Ui, { state }: TaskController): void {
  const text = lastReply(state.main)?.record.body?.text;
  if (!text) throw new Refusal(WORDS[ui.language].messages.noReply);
  ui.terminal.copy(text);
  ui.showMessage(WORDS[ui.language].messages.copied);
}
