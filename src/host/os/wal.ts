/** Syncs the write-ahead log of an SQLite database that runs with `synchronous = NORMAL`. */
import { closeSync, fdatasyncSync, openSync } from "node:fs";
import { open } from "node:fs/promises";

/** A short write-ahead log is soon reused, and an fsync of overwritten pages costs far less than one of added pages. */
export const WAL_PAGES = 100;

/**
 * All that `synchronous = FULL` adds to NORMAL is an fsync of the write-ahead log after each commit. Done here, one can
 * serve several commits (group commit), and fdatasync does not wait for the file's times as SQLite's fsync does.
 */
export function syncWal(log: string): void {
  const file = openSync(log, "r+");
  try {
    fdatasyncSync(file);
  } finally {
    closeSync(file);
  }
}

/** The same on another thread. */
export async function syncWalAsync(log: string): Promise<void> {
  await using file = await open(log, "r+");
  await file.datasync();
}
