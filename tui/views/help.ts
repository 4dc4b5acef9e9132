import { type Line, span, wrap } from "../text";

const HELP = [
  ["!COMMAND", "Run a command as a task, with no model"],
  ["/safe /ask /auto", "Ask for every effect; ask once a boundary; grant run"],
  ["/read-only", "Let nothing change the workspace"],
  ["/forbid BOUNDARY", "Rule out edit, run, network, host…"],
  ["/ungrant BOUNDARY", "Withdraw a grant"],
  ["/stop /resume", "Stop the task (also Ctrl+X); continue it"],
  ["/retract", "Take back the last input that is not yet used"],
  ["/handoff DEVICE", "Move the task there; add a folder to choose where"],
  ["/stay", "Call off a handoff"],
  ["/yield /place N", "Let go of resources; move to that place in a queue"],
  ["/status /stop TASK", "Sum up every task; stop one by its id or its words"],
  ["/assistant", "Talk to the assistant (also Tab on the list)"],
  ["/takeover", "Take the task from an owner that is out of reach"],
  ["/standby DEVICE", "Keep a copy of task files there; --clear for none"],
  ["/continue", "Go on from a frozen task, as a new one"],
  ["/tasks", "Back to the list (also Esc)"],
  ["/quit", "Close; tasks keep running (also Ctrl+C)"],
  ["1-4 or Tab, Enter", "Decide an ask"],
  ["↑ ↓ PgUp PgDn", "Scroll"],
  ["Ctrl+O", "Show whole outputs and past asks"],
  ["Ctrl+T", "Put a card aside to read the transcript"],
  ["Ctrl+S", "Attach the screen to the next input, or take it off"],
  ["Alt+Enter, Ctrl+J", "New line"],
  ["Ctrl+P, Ctrl+N", "Earlier and later lines that you typed"],
] as const;

export const helpLines = (width: number): Line[] =>
  HELP.flatMap(([keys, meaning]) => wrap([span(meaning)], width, { first: span(keys.padEnd(19), "accent") }));
