/** Which of a workspace's files go to a phone. The owner's preview and the phone's own choice both come from here. */
import type { TaskState } from "../../task/state";

/** A workspace within both of these goes whole. */
export const WHOLE_BYTES = 20 * 1024 * 1024;
const WHOLE_FILES = 2000;
/** A browser stores and reads a file in one piece. */
export const MAX_PHONE_FILE_BYTES = 32 * 1024 * 1024;

const INSTRUCTION_FILE = /(^|\/)(AGENTS|CLAUDE|CLAUDE\.local|\.claude\/rules\/.+)\.md$/;

export interface Sized {
  name: string;
  size: number;
}

export const megabytes = (bytes: number): number => Math.ceil(bytes / 2 ** 20);

/** Whether the path, or a folder above it, was picked. */
export function isPicked(picked: ReadonlySet<string>, path: string): boolean {
  for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1))
    if (picked.has(path.slice(0, end))) return true;
  return false;
}

/** Of a large workspace: what the task has read, `changed` or asked to change, its instructions, and what was picked. */
export function phoneFilesOf<F extends Sized>(state: TaskState, files: F[], picked: string[], changed: string[]) {
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  if (bytes <= WHOLE_BYTES && files.length <= WHOLE_FILES) return { taken: files, isWhole: true };
  const read = state.fileReceipts.flatMap(({ body }) => body?.read ?? []);
  const asked = [...state.asks.values()].flatMap(({ record }) => record.body?.inputs ?? []);
  const used = new Set([...changed, ...[...read, ...asked].map(({ path }) => path)]);
  const chosen = new Set(picked);
  const taken = files.filter(
    ({ name, size }) =>
      size <= MAX_PHONE_FILE_BYTES && (used.has(name) || INSTRUCTION_FILE.test(name) || isPicked(chosen, name)),
  );
  return { taken, isWhole: taken.length === files.length };
}
