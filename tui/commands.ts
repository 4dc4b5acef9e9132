/** The slash commands: what the menu lists, and what a line does. */
import { isAboveTasks, slashCommand } from "../src/task/assistant";
import { BOUNDARIES, CAUTIONS, isBoundary } from "../src/task/boundary";
import { Erasable } from "../src/task/records";
import { Refusal } from "../sync/refusal";
import { pathIn } from "./input/attachments";
import type { Base, Stage } from "./pages/page";
import { helpPage } from "./screens/help";
import { pickModel, pickTask } from "./screens/picker";
import { search } from "./search";
import type { Steering } from "./steering";

type Screens = typeof import("./screens");
type Run = (stage: Stage, rest: string) => unknown;

interface Slash {
  name: string;
  /** In brackets if it may be left out. */
  takes?: string;
  does: string;
  /** Unset: anywhere. */
  on?: Base["name"][];
  /** What the menu offers after the name. */
  values?(stage: Stage): readonly string[];
  /** Unset: the page takes the line, which means the same on every device. */
  run?: Run;
}

const [TASK, LIST, EITHER]: Slash["on"][] = [["task"], ["list"], ["task", "list"]];

const wordsOf = (text: string): string[] =>
  [...text.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([word, double, single]) => double ?? single ?? word);

const screen =
  (show: (screens: Screens, stage: Stage, rest: string) => unknown): Run =>
  async (stage, rest) =>
    show(await import("./screens"), stage, rest);

const ofTask = (show: (screens: Screens, stage: Stage, task: Steering, rest: string) => unknown): Run =>
  screen((screens, stage, rest) => stage.base.task && show(screens, stage, stage.base.task, rest));

/** The command line's own command, on a page. */
const program = (...args: string[]): Run =>
  screen(({ showProgram }, stage, rest) => showProgram(stage, [...args, ...wordsOf(rest)]));

const devices =
  (kind?: string) =>
  ({ list }: Stage): string[] =>
    (list?.presence.devices ?? []).flatMap((peer) =>
      peer.standing !== "revoked" && (kind ?? peer.kind) === peer.kind && !/\s/.test(peer.name) ? [peer.name] : [],
    );

// biome-ignore format: a table
export const COMMANDS: Slash[] = [
  { name: "help", does: "List the commands and keys", run: (stage) => stage.open(helpPage(stage)) },
  { name: "model", takes: "[NAME]", does: "Switch the model", on: EITHER, run: (stage, name) => (name ? stage.base.submit(`/model ${name}`) : pickModel(stage)) },
  { name: "diff", does: "Show what the task changed", on: TASK, run: ofTask((s, stage, task) => s.showDiff(stage, task)) },
  { name: "handoff", takes: "[DEVICE]", does: "Move the task to another device", on: TASK, values: devices(), run: ofTask((s, ...all) => s.showHandoff(...all)) },
  { name: "new", does: "Go to the list, to start a new task", run: (stage) => stage.showList() },
  { name: "resume", does: "Continue this task; on the list, pick one", on: EITHER, run: (stage) => (stage.base.task ? stage.base.submit("/resume") : pickTask(stage, true)) },
  { name: "compact", takes: "[FOCUS]", does: "Sum up the context, to make room", on: TASK },
  { name: "pair", takes: "[OPTIONS]", does: "Pair a phone or a computer by QR code", run: screen((s, stage, rest) => s.showPairing(stage, wordsOf(rest))) },
  { name: "safe", does: "Ask before every effect", on: EITHER },
  { name: "ask", does: "Ask once for each boundary", on: EITHER },
  { name: "auto", does: "Run and edit in the sandbox unasked", on: EITHER },
  { name: "read-only", does: "Let nothing change the workspace", on: EITHER },
  { name: "forbid", takes: "BOUNDARY", does: "Rule out a kind of effect", on: EITHER, values: () => [...BOUNDARIES, ...CAUTIONS] },
  { name: "ungrant", takes: "BOUNDARY", does: "Withdraw a grant", on: TASK, values: ({ base }) => base.task?.state.trust.grants.map(({ boundary }) => boundary) ?? [] },
  { name: "allow", takes: "BOUNDARY", does: "Grant a kind of effect to new tasks", on: LIST, values: () => BOUNDARIES, run: allow },
  { name: "private", does: "Keep new tasks on this device, or no longer", on: LIST, run: ({ launcher: { choices } }) => Object.assign(choices, { private: !choices.private }) },
  { name: "expect", takes: "TEXT", does: "Say what result the next task should have", on: LIST, run: ({ launcher }, text) => Object.assign(launcher.choices, { expect: text }) },
  { name: "on", takes: "DEVICE", does: "Start new tasks on that computer", on: LIST, values: devices("computer"), run: screen((s, ...all) => s.startOn(...all)) },
  { name: "agent", takes: "[NAME]", does: "Have an installed agent do new tasks; alone, baton", on: LIST, run: ({ launcher }, name) => Object.assign(launcher.choices, { agent: name || undefined, model: undefined }) },
  { name: "budget", takes: "LIMITS", does: "Such as: steps 200 tokens 2m, or: off", on: EITHER },
  { name: "init", takes: "[TEXT]", does: "Have an AGENTS.md written", on: EITHER },
  { name: "fork", takes: "[TEXT]", does: "Branch the conversation into a new task", on: TASK },
  { name: "stop", takes: "[TASK]", does: "Stop this task, or the one named" },
  { name: "status", does: "Sum up every task" },
  { name: "revise", takes: "[TEXT]", does: "Rewrite the last input, if not yet used", on: TASK, run: ofTask((s, ...all) => s.revise(...all)) },
  { name: "retract", does: "Take back the last input, if not yet used", on: TASK, run: ofTask((s, _, task) => s.retract(task)) },
  { name: "undo", does: "Restore the files that the task changed", on: TASK, run: ofTask((s, stage, task) => s.undo(stage, task)) },
  { name: "show", does: "Show all that is known of the task", on: TASK, run: ofTask((s, stage, { state }) => s.showProgram(stage, ["show", state.id], "Details")) },
  { name: "audit", takes: "[FILE]", does: "Show who did what, or who changed a file", on: TASK, run: ofTask((s, stage, task, file) => (file ? s.showProgram(stage, ["audit", task.state.id, "--file", file], file) : s.showAudit(stage, task))) },
  { name: "artifacts", does: "Open one of the task's stored outputs", on: TASK, run: ofTask((s, stage, task) => s.pickArtifact(stage, task)) },
  { name: "recover", does: "See what is unsettled, and the ways on", on: TASK, run: ofTask((s, stage, task) => s.showRecovery(stage, task)) },
  { name: "takeover", does: "Take the task from an owner out of reach", on: TASK, run: ofTask((s, stage, task) => s.takeOver(stage, task)) },
  { name: "continue", does: "Go on from a frozen task, as a new one", on: TASK, run: ofTask((s, stage, task) => s.goOn(stage, task)) },
  { name: "stay", does: "Call off a handoff", on: TASK, run: ({ base }) => base.task?.request({ kind: "stay" }) },
  { name: "forget", takes: "WHAT", does: "Delete content from every device", on: TASK, values: () => Erasable.options, run: ofTask((s, ...all) => s.forget(...all)) },
  { name: "resources", does: "See who holds and who waits for each", run: screen((s, stage) => s.showResources(stage)) },
  { name: "yield", does: "Let go of the task's resources", on: TASK },
  { name: "place", takes: "NUMBER", does: "Move to that place in a queue", on: TASK },
  { name: "devices", does: "List, renew and revoke devices", run: screen((s, stage) => s.showDevices(stage)) },
  { name: "join", takes: "LINK", does: "Pair with the computer that showed a link", run: screen((s, stage, link) => s.finishProgram(stage, ["join", link], "Join")) },
  { name: "revoke", takes: "DEVICE", does: "Cut a device off, everywhere", values: devices(), run: screen((s, ...all) => s.revoke(...all)) },
  { name: "confirm", takes: "DEVICE", does: "Renew a device's pass", values: devices(), run: program("confirm") },
  { name: "standby", takes: "[DEVICE]", does: "Keep a copy of task files there; --clear", values: devices("computer"), run: program("standby") },
  { name: "folders", takes: "[add|remove]", does: "Folders that other devices may start tasks in", run: program("folders") },
  { name: "notify", takes: "[test|ntfy|off]", does: "Show, test or change notifications", run: program("notify") },
  { name: "verify", takes: "[FILE]", does: "Check signatures and chains", run: program("verify") },
  { name: "mcp", takes: "[COMMAND]", does: "List or import MCP servers", run: program("mcp") },
  { name: "setup", takes: "[PROVIDER]", does: "Choose a model, and save its key", run: setUp },
  { name: "doctor", does: "Check the set-up", run: program("doctor") },
  { name: "baton", takes: "COMMAND", does: "Run any of baton's own commands", run: program() },
  { name: "attach", takes: "FILE", does: "Send a picture or a file with the next line", run: ({ composer }, path) => composer.attachments.add(pathIn(path.replace(/^@/, ""), composer.folder)) },
  { name: "screen", does: "Send the screen with the next line", run: ({ composer }) => composer.toggleScreen() },
  { name: "editor", does: "Write the next line in $EDITOR", run: ({ composer }) => composer.compose() },
  { name: "copy", does: "Copy the last reply", on: TASK, run: ofTask((s, stage, task) => s.copyReply(stage, task)) },
  { name: "search", takes: "[TEXT]", does: "Find text in the transcript", on: TASK, run: (stage, text) => search(stage, stage.base.viewport, text) },
  { name: "mouse", does: "Leave the mouse to the terminal, or take it back", run: (stage) => stage.tell(stage.terminal.toggleMouse() ? "The wheel scrolls, and a click unfolds." : "The mouse selects text.") },
  { name: "open", takes: "[TASK]", does: "Find a task and open it", run: (stage, task) => (task ? stage.showTask(task) : pickTask(stage, false)) },
  { name: "tasks", does: "Go to the list", run: (stage) => stage.showList() },
  { name: "assistant", does: "Talk to the assistant about your tasks", run: (stage) => stage.showAssistant() },
  { name: "quit", does: "Close; tasks keep running", run: (stage) => stage.quit() },
  { name: "exit", does: "The same as /quit", run: (stage) => stage.quit() },
];

export const commandsOn = (page: Base["name"]): Slash[] => COMMANDS.filter(({ on }) => on?.includes(page) ?? true);

function allow({ launcher }: Stage, boundary: string): void {
  if (!isBoundary(boundary)) throw new Refusal("Name what to grant, such as: /allow network");
  launcher.choices.safe = false;
  launcher.allow = [...new Set([...launcher.allow, boundary])];
}

/** It has the terminal to itself, as at the first run. */
async function setUp({ terminal, launcher }: Stage, rest: string): Promise<void> {
  const command = [process.execPath, "setup", ...wordsOf(rest)];
  const { success } = terminal.lend(() => Bun.spawnSync(command, { stdio: ["inherit", "inherit", "inherit"] }));
  await launcher.findModel();
  if (!success) throw new Refusal("The set-up did not finish. To read why, run baton setup in a shell.");
}

async function runTyped(stage: Stage, command: string): Promise<void> {
  if (command === "") throw new Refusal("Put a command after the !, such as: !git status");
  await (stage.base.run?.(command) ?? stage.showTask(await stage.launcher.run(command)));
}

export async function carryOut(stage: Stage, line: string): Promise<void> {
  const { base } = stage;
  const { word, rest = "" } = (line.startsWith("/") && slashCommand(line)) || {};
  const slash = COMMANDS.find(({ name }) => `/${name}` === word);
  if (line.startsWith("!")) return runTyped(stage, line.slice(1).trim());
  if (isAboveTasks(line) || (word === "/stop" && base.name === "list")) return stage.showAssistant().submit(line);
  if (!slash?.run) return base.submit(line);
  if (slash.on && !slash.on.includes(base.name))
    throw new Refusal(
      slash.on === LIST ? "That is for new tasks. Enter it on the list." : "That is for one task. Open it first.",
    );
  if (rest === "" && /^[A-Z]/.test(slash.takes ?? "")) throw new Refusal(`Enter it as: ${word} ${slash.takes}`);
  await slash.run(stage, rest);
}
