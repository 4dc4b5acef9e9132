/** The slash commands: what the menu lists, and what a line does. */

import { BOUNDARIES, CAUTIONS, isBoundary } from "../src/task/boundary";
import { isAboveTasks, slashCommand } from "../src/task/messages/assistant";
import { Erasable } from "../src/task/records";
import { Refusal } from "../sync/refusal";
import { pathIn } from "./input/attachments";
import type { Base, Stage } from "./pages/page";
import { helpPage } from "./screens/help";
import { pickModel, pickTask } from "./screens/picker";
import { search } from "./search";
import type { Steering } from "./steering";
import { WORDS } from "./wording";
import type { DOES } from "./wording/commands";

type Screens = typeof import("./screens");
type Run = (stage: Stage, rest: string) => unknown;

interface Slash {
  name: keyof typeof DOES;
  /** In brackets if it may be left out. */
  takes?: string;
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
  { name: "help", run: (stage) => stage.open(helpPage(stage)) },
  { name: "model", takes: "[NAME]", on: EITHER, run: (stage, name) => (name ? stage.base.submit(`/model ${name}`) : pickModel(stage)) },
  { name: "diff", on: TASK, run: ofTask((s, stage, task) => s.showDiff(stage, task)) },
  { name: "handoff", takes: "[DEVICE]", on: TASK, values: devices(), run: ofTask((s, ...all) => s.showHandoff(...all)) },
  { name: "new", run: (stage) => stage.showList() },
  { name: "resume", on: EITHER, run: (stage) => (stage.base.task ? stage.base.submit("/resume") : pickTask(stage, true)) },
  { name: "compact", takes: "[FOCUS]", on: TASK },
  { name: "pair", takes: "[OPTIONS]", run: screen((s, stage, rest) => s.showPairing(stage, wordsOf(rest))) },
  { name: "safe", on: EITHER },
  { name: "ask", on: EITHER },
  { name: "auto", on: EITHER },
  { name: "read-only", on: EITHER },
  { name: "forbid", takes: "BOUNDARY", on: EITHER, values: () => [...BOUNDARIES, ...CAUTIONS] },
  { name: "ungrant", takes: "BOUNDARY", on: TASK, values: ({ base }) => base.task?.state.trust.grants.map(({ boundary }) => boundary) ?? [] },
  { name: "allow", takes: "BOUNDARY", on: LIST, values: () => BOUNDARIES, run: allow },
  { name: "private", on: LIST, run: ({ launcher: { choices } }) => Object.assign(choices, { private: !choices.private }) },
  { name: "expect", takes: "TEXT", on: LIST, run: ({ launcher }, text) => Object.assign(launcher.choices, { expect: text }) },
  { name: "on", takes: "DEVICE", on: LIST, values: devices("computer"), run: screen((s, ...all) => s.startOn(...all)) },
  { name: "agent", takes: "[NAME]", on: LIST, run: ({ launcher }, name) => Object.assign(launcher.choices, { agent: name || undefined, model: undefined }) },
  { name: "budget", takes: "LIMITS", on: EITHER },
  { name: "init", takes: "[TEXT]", on: EITHER },
  { name: "fork", takes: "[TEXT]", on: TASK },
  { name: "stop", takes: "[TASK]" },
  { name: "status" },
  { name: "revise", takes: "[TEXT]", on: TASK, run: ofTask((s, ...all) => s.revise(...all)) },
  { name: "retract", on: TASK, run: ofTask((s, _, task) => s.retract(task)) },
  { name: "undo", on: TASK, run: ofTask((s, stage, task) => s.undo(stage, task)) },
  { name: "show", on: TASK, run: ofTask((s, stage, { state }) => s.showProgram(stage, ["show", state.id], WORDS[stage.language].details)) },
  { name: "audit", takes: "[FILE]", on: TASK, run: ofTask((s, stage, task, file) => (file ? s.showProgram(stage, ["audit", task.state.id, "--file", file], file) : s.showAudit(stage, task))) },
  { name: "artifacts", on: TASK, run: ofTask((s, stage, task) => s.pickArtifact(stage, task)) },
  { name: "recover", on: TASK, run: ofTask((s, stage, task) => s.showRecovery(stage, task)) },
  { name: "takeover", on: TASK, run: ofTask((s, stage, task) => s.takeOver(stage, task)) },
  { name: "continue", on: TASK, run: ofTask((s, stage, task) => s.goOn(stage, task)) },
  { name: "stay", on: TASK, run: ({ base }) => base.task?.request({ kind: "stay" }) },
  { name: "forget", takes: "WHAT", on: TASK, values: () => Erasable.options, run: ofTask((s, ...all) => s.forget(...all)) },
  { name: "resources", run: screen((s, stage) => s.showResources(stage)) },
  { name: "yield", on: TASK },
  { name: "place", takes: "NUMBER", on: TASK },
  { name: "devices", run: screen((s, stage) => s.showDevices(stage)) },
  { name: "join", takes: "LINK", run: screen((s, stage, link) => s.finishProgram(stage, ["join", link], WORDS[stage.language].pairing.title)) },
  { name: "revoke", takes: "DEVICE", values: devices(), run: screen((s, ...all) => s.revoke(...all)) },
  { name: "confirm", takes: "DEVICE", values: devices(), run: program("confirm") },
  { name: "standby", takes: "[DEVICE]", values: devices("computer"), run: program("standby") },
  { name: "folders", takes: "[add|remove]", run: program("folders") },
  { name: "notify", takes: "[test|ntfy|off]", run: program("notify") },
  { name: "verify", takes: "[FILE]", run: program("verify") },
  { name: "mcp", takes: "[COMMAND]", run: program("mcp") },
  { name: "setup", takes: "[PROVIDER]", run: setUp },
  { name: "doctor", run: program("doctor") },
  { name: "baton", takes: "COMMAND", run: program() },
  { name: "attach", takes: "FILE", run: ({ composer }, path) => composer.attachments.add(pathIn(path.replace(/^@/, ""), composer.folder)) },
  { name: "screen", run: ({ composer }) => composer.toggleScreen() },
  { name: "editor", run: ({ composer }) => composer.compose() },
  { name: "copy", on: TASK, run: ofTask((s, stage, task) => s.copyReply(stage, task)) },
  { name: "search", takes: "[TEXT]", on: TASK, run: (stage, text) => search(stage, stage.base.viewport, text) },
  { name: "mouse", run: (stage) => stage.tell(WORDS[stage.language].told[stage.terminal.toggleMouse() ? "mouseTaken" : "mouseLeft"]) },
  { name: "open", takes: "[TASK]", run: (stage, task) => (task ? stage.showTask(task) : pickTask(stage, false)) },
  { name: "tasks", run: (stage) => stage.showList() },
  { name: "assistant", run: (stage) => stage.showAssistant() },
  { name: "quit", run: (stage) => stage.quit() },
  { name: "exit", run: (stage) => stage.quit() },
];

export const commandsOn = (page: Base["name"]): Slash[] => COMMANDS.filter(({ on }) => on?.includes(page) ?? true);

function allow({ launcher, language }: Stage, boundary: string): void {
  if (!isBoundary(boundary)) throw new Refusal(WORDS[language].told.usage(`/allow ${BOUNDARIES.join("|")}`));
  launcher.choices.safe = false;
  launcher.allow = [...new Set([...launcher.allow, boundary])];
}

/** It has the terminal to itself, as at the first run. */
async function setUp({ terminal, launcher, language }: Stage, rest: string): Promise<void> {
  const command = [process.execPath, "setup", ...wordsOf(rest)];
  const { exitCode } = terminal.lend(() => Bun.spawnSync(command, { stdio: ["inherit", "inherit", "inherit"] }));
  await launcher.findModel();
  if (exitCode === 1 || exitCode === 2) throw new Refusal(WORDS[language].told.notSetUp);
}

/** After `!` the output goes with the next line, and after `!!` it does not. */
async function runTyped(stage: Stage, line: string): Promise<void> {
  const command = line.replace(/^!!?/, "").trim();
  if (command === "") throw new Refusal(WORDS[stage.language].told.usage("!git status"));
  const beside = await stage.base.run?.(command);
  if (!beside) await stage.showTask(await stage.launcher.run(command));
  const watched = beside ?? stage.base.task?.watched;
  if (watched && !line.startsWith("!!")) stage.composer.attachments.outputs.push(watched);
}

export async function carryOut(stage: Stage, line: string): Promise<void> {
  const { base } = stage;
  const { told } = WORDS[stage.language];
  const { word, rest = "" } = (line.startsWith("/") && slashCommand(line)) || {};
  const slash = COMMANDS.find(({ name }) => `/${name}` === word);
  if (line.startsWith("!")) return runTyped(stage, line);
  if (isAboveTasks(line) || (word === "/stop" && base.name === "list")) return stage.showAssistant().submit(line);
  if (!slash?.run) return base.submit(line);
  if (slash.on && !slash.on.includes(base.name))
    throw new Refusal(slash.on === LIST ? told.forNewTasks : told.forOneTask);
  if (rest === "" && /^[A-Z]/.test(slash.takes ?? "")) throw new Refusal(told.usage(`${word} ${slash.takes}`));
  await slash.run(stage, rest);
}
