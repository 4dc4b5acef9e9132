import { resolve } from "node:path";
import { MARKS } from "../client/audit-marks";
import { connect } from "../client/connect";
import type { Watched } from "../client/connection";
import { write } from "../client/stdio";
import { watchTask } from "../client/watch";
import { nodeCrypto } from "../host/os/crypto";
import { exportOf } from "../task/audit/export";
import {
  fileProvenance,
  latest,
  type Provenance,
  provenanceOf,
  showProvenance,
  stepLine,
} from "../task/audit/provenance";
import { type Branch, treeOf } from "../task/audit/tree";
import { byPrefix, shortId } from "../task/commands";
import { visible } from "../task/plain";
import type { TaskState } from "../task/state";
import { reviewOf, showReview } from "../task/view/review";
import { AUDIT_WORDING } from "../task/wording/audit";
import { type Output, paint, print, report } from "./print";
import { labelled, reviewText } from "./review";
import { indent } from "./transcript";

const CHARS_PER_WRITE = 256 * 1024;

const COLOURS = { run: "bold", ask: "yellow", flag: "red", detail: "dim", reply: "dim" } as const;

async function printAll(lines: Iterable<string>): Promise<void> {
  let text = "";
  for (const line of lines) {
    text += `${line}\n`;
    if (text.length < CHARS_PER_WRITE) continue;
    await write(text);
    text = "";
  }
  await write(text);
}

function* drawn(tree: Branch[]): Iterable<string> {
  const widths = new Map(
    [...new Set(tree.map(({ stamp }) => stamp?.device ?? ""))].map((name) => [name, Bun.stringWidth(name)]),
  );
  const widest = Math.max(...widths.values());
  const colours: Partial<Record<Branch["kind"], Parameters<typeof paint>[0]>> = COLOURS;
  for (const { depth, kind, text, stamp } of tree) {
    const { device = "" } = stamp ?? {};
    const time = stamp ? `${new Date(stamp.at).toISOString().slice(0, 19)}Z` : " ".repeat(20);
    const lead = `${time}  ${visible(device)}${" ".repeat(widest - (widths.get(device) ?? 0))}  ${"│ ".repeat(depth)}`;
    const [line, colour] = [`${MARKS[kind]} ${visible(text).replaceAll("\n", "␊")}`, colours[kind]];
    yield paint("dim", lead) + (colour ? paint(colour, line) : line);
  }
}

const accountText = (state: TaskState, account: Provenance): string => labelled(showProvenance(state, account));

function auditFile({ state, presence }: Watched, file: string, options: Output): void {
  const words = AUDIT_WORDING[state.language];
  const answer = fileProvenance(state, presence, [resolve(file), file]);
  const list = (steps: typeof answer.possible) => indent(visible(latest(state, steps, stepLine).join("\n")));
  report(options, answer, () =>
    [
      ...(answer.earlier.length > 0 ? [list(answer.earlier)] : []),
      ...answer.steps.map((account) => accountText(state, account)),
      ...(answer.steps.length === 0 ? [`${words.unchanged(visible(answer.file))}\n${words.unwatched}`] : []),
      ...(answer.possible.length > 0 ? [`${words.mayHave}\n${list(answer.possible)}`] : []),
    ].join("\n\n"),
  );
}

export async function audit(task: string, options: Output & { file?: string; step?: string }): Promise<void> {
  const connection = await connect();
  const watched = await watchTask(connection, task);
  const { state, presence } = watched;
  if (options.file !== undefined) return auditFile(watched, options.file, options);
  if (options.step !== undefined) {
    const step = byPrefix(state.steps, options.step, "step", `See them with: baton audit ${shortId(state.id)}`);
    const account = provenanceOf(state, presence)(step);
    return report(options, account, () => accountText(state, account));
  }
  if (options.json) {
    const { digest, lines } = exportOf(nodeCrypto, watched);
    return printAll(lines(await connection.call("vouch", { digest })));
  }
  const review = reviewOf(state);
  await printAll(drawn(treeOf(state, presence)));
  if (review) print(`\n${reviewText(showReview(review, state.language))}`);
}
