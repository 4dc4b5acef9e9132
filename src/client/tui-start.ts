/** What the command line passes to the terminal UI. Neither imports the other: src/main.ts joins them. */

/** The terminal UI opens on `task` if that is given, and otherwise on a new task for `prompt` or on the list. */
export interface TuiStart {
  prompt?: string;
  task?: string;
  /** Slash commands to enter first. */
  commands?: string[];
}
