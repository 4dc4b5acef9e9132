/** A task's diff and undo, straight from a folder's history, with no daemon. */
import { diffOf } from "../../src/agent/history/diff";
import { netOf } from "../../src/agent/history/edits";
import { revertFiles } from "../../src/agent/history/revert";
import { taskFilesOf } from "../../src/host/history/task-files";
import { newId } from "../../src/host/history/watch/recorder";
import type { Home } from "../../src/host/home/home";
import type { Revert } from "../../src/task/records";
import type { TaskState } from "../../src/task/state";

const STATE = { root: { hash: "0".repeat(64) }, main: { timeline: [], calls: [] } } as unknown as TaskState;

export const position = () => ({ turn: STATE.root.hash });

export async function diffIn(home: Home, task: string, workspace: string) {
  const files = await taskFilesOf(home, task, workspace);
  return diffOf(netOf(await files.entries()), files, "en");
}

export async function revertIn(home: Home, task: string, workspace: string, revert: Partial<Revert> = {}) {
  const files = await taskFilesOf(home, task, workspace);
  const entry = { id: newId(), at: Date.now(), language: "en" as const };
  return revertFiles(STATE, files, { files: true, conversation: false, ...revert }, entry);
}

/** Overwrites the bytes of a small stored content where they lie. With no `damaged`, it cuts the pack short there. */
export async function damage({ snapshots }: Home, text: string, damaged?: string): Promise<void> {
  const pack = Bun.file(`${snapshots}/packs/1`);
  const bytes = Buffer.from(await pack.bytes());
  const at = bytes.indexOf(text);
  if (at < 0) throw new Error(`${text} is not stored`);
  bytes.write(damaged ?? "", at);
  await Bun.write(pack, damaged === undefined ? bytes.subarray(0, at + 1) : bytes);
}
