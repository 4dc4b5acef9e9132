/** The slash commands: what the menu lists, and what a line does. */

import { BOUNDARIES, BOUNDARY_FORMS, CAUTIONS } from "../src/task/boundary";
import { StrayText } from "../src/task/commands";
import { EFFORTS } from "../src/task/efforts";
import { isAssistantCommand, slashCommand } from "../src/task/messages/assistant";
import { Erasable } from "../src/task/records";
import { COMMAND_HELP } from "../src/task/wording/commands";
import { Refusal } from "../sync/refusal";
import { pathIn } from "./input/attachments";
import type { OfferedCommand } from "./input/completion";
import type { BasePage, Ui } from "./pages/page";
import { helpPage } from "./screens/help";
import { modelsFor, pickModel, pickTask } from "./screens/picker";
import { search } from "./search";
import type { TaskController } from "./task-controller";
import { WORDS } from "./wording";

type Screens = typeof import("./screens");
type Run = (ui: Ui, rest: string) => unknown;

interface SlashCommand {
  name: keyof typeof COMMAND_HELP;
  /** In brackets if it may be left out. */
  takes?: string;
  /** Unset: anywhere. */
  on?: BasePage["name"][];
  /** What the menu offers after the name. */
  values?(ui: Ui): readonly string[];
  /** Unset: the line goes to the page, which parses it as every other device would. */
  run?: Run;
}

const [TASK, LIST, EITHER]: SlashCommand["on"][] = [["task"], ["list"], ["task", "list"]];

const wordsOf = (text: string): string[] =>
  [...text.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([word, double, single]) => double ?? single ?? word);

const screen =
  (show: (screens: Screens, ui: Ui, rest: string) => unknown): Run =>
  async (ui, rest) =>
    show(await import("./screens"), ui, rest);

const ofTask = (show: (screens: Screens, ui: Ui, task: TaskController, rest: string) => unknown): Run =>
  screen((screens, ui, rest) => ui.base.task && show(screens, ui, ui.base.task, rest));

/** Runs a `baton` subcommand, and shows its output as a page. */
const cliCommand = (...args: string[]): Run =>
  screen(({ showCliCommand }, ui, rest) => showCliCommand(ui, [...args, ...wordsOf(rest)]));

const devices =
  (kind?: string) =>
  ({ list }: Ui): string[] =>
    (list?.presence.devices ?? []).flatMap((peer) =>
      peer.standing !== "revoked" && (kind ?? peer.kind) === peer.kind && !/\s/.test(peer.name) ? [peer.name] : [],
    );

// biome-ignore format: a table
export const COMMANDS: SlashCommand[] = [
  { name: "help", run: (ui) => ui.open(helpPage(ui, COMMANDS)) },
  { name: "model", takes: "[NAME]", on: EITHER, run: (ui, name) => (name ? ui.base.submit(`/model ${name}`) : pickModel(ui)) },
  { name: "effort", takes: "LEVEL", on: EITHER, values: () => EFFORTS },
  { name: "diff", takes: "[turn|step]", on: TASK, run: ofTask((s, ...all) => s.showDiff(...all)) },
  { name: "handoff", takes: "[DEVICE]", on: TASK, values: devices(), run: ofTask((s, ...all) => s.showHandoff(...all)) },
  { name: "new", run: (ui) => ui.showList() },
  { name: "resume", on: EITHER, run: (ui) => (ui.base.task ? ui.base.submit("/resume") : pickTask(ui, true)) },
  { name: "compact", takes: "[FOCUS]", on: TASK },
  { name: "pair", takes: "[OPTIONS]", run: screen((s, ui, rest) => s.showPairing(ui, wordsOf(rest))) },
  { name: "plan", takes: "[TEXT]", on: EITHER },
  { name: "review", takes: "[BRANCH|FOCUS]", on: EITHER },
  { name: "safe", on: EITHER },
  { name: "ask", on: EITHER },
  { name: "auto", on: EITHER },
  { name: "read-only", on: EITHER },
  { name: "forbid", takes: "BOUNDARY", on: EITHER, values: () => [...BOUNDARIES, ...CAUTIONS] },
  { name: "ungrant", takes: "BOUNDARY", on: TASK, values: ({ base }) => base.task?.state.trust.grants.map(({ boundary }) => boundary) ?? [] },
  { name: "allow", takes: "BOUNDARY", on: EITHER, values: () => BOUNDARY_FORMS.map((form) => form.replace(/[A-Z]+$/, "")) },
  { name: "add-dir", takes: "FOLDER", on: EITHER },
  { name: "private", on: LIST, run: ({ starter: { choices } }) => Object.assign(choices, { private: !choices.private }) },
  { name: "worktree", on: LIST, run: ({ starter: { choices } }) => Object.assign(choices, { worktree: choices.worktree ? undefined : {} }) },
  { name: "expect", takes: "TEXT", on: LIST, run: ({ starter }, text) => Object.assign(starter.choices, { expect: text }) },
  { name: "on", takes: "DEVICE", on: LIST, values: devices("computer"), run: screen((s, ...all) => s.startOn(...all)) },
  { name: "agent", takes: "[NAME]", on: LIST, run: ({ starter }, name) => Object.assign(starter.choices, { agent: name || undefined, model: undefined }) },
  { name: "budget", takes: "LIMITS", on: EITHER },
  { name: "init", takes: "[TEXT]", on: EITHER },
  { name: "fork", takes: "[TEXT]", on: TASK },
  { name: "interrupt", takes: "[TEXT]", on: TASK },
  { name: "stop", takes: "[TASK]" },
  { name: "status" },
  { name: "revise", takes: "[TEXT]", on: TASK, run: ofTask((s, ...all) => s.revise(...all)) },
  { name: "retract", on: TASK, run: ofTask((s, _, task) => s.retract(task)) },
  { name: "undo", on: TASK, run: ofTask((s, ui, task) => s.undo(ui, task)) },
  { name: "apply", on: TASK, run: ofTask((s, ui, task) => s.apply(ui, task)) },
  { name: "worktrees", takes: "[remove TASK]", run: cliCommand("worktrees") },
  { name: "rewind", on: TASK, run: ofTask((s, ui, task) => s.rewind(ui, task)) },
  { name: "restore", on: TASK, run: ofTask((s, ui, task) => s.restore(ui, task)) },
  { name: "show", on: TASK, run: ofTask((s, ui, { state }) => s.showCliCommand(ui, ["show", state.id], WORDS[ui.language].details)) },
  { name: "audit", takes: "[FILE]", on: TASK, run: ofTask((s, ui, task, file) => (file ? s.showCliCommand(ui, ["audit", task.state.id, "--file", file], file) : s.showAudit(ui, task))) },
  { name: "artifacts", on: TASK, run: ofTask((s, ui, task) => s.pickArtifact(ui, task)) },
  { name: "recover", on: TASK, run: ofTask((s, ui, task) => s.showRecovery(ui, task)) },
  { name: "takeover", on: TASK, run: ofTask((s, ui, task) => s.takeOver(ui, task)) },
  { name: "continue", on: TASK, run: ofTask((s, ui, task) => s.continueFrozen(ui, task)) },
  { name: "stay", on: TASK, run: ({ base }) => base.task?.request({ kind: "stay" }) },
  { name: "forget", takes: "WHAT", on: TASK, values: () => Erasable.options, run: ofTask((s, ...all) => s.forget(...all)) },
  { name: "schedules", takes: "[ACTION] [ID]", run: screen((s, ui, rest) => (rest ? ui.showAssistant().submit(`/schedules ${rest}`) : s.showSchedules(ui))) },
  { name: "resources", run: screen((s, ui) => s.showResources(ui)) },
  { name: "yield", on: TASK },
  { name: "place", takes: "NUMBER", on: TASK },
  { name: "devices", run: screen((s, ui) => s.showDevices(ui)) },
  { name: "join", takes: "LINK", run: screen((s, ui, link) => s.finishCliCommand(ui, ["join", link], WORDS[ui.language].pairing.title)) },
  { name: "revoke", takes: "DEVICE", values: devices(), run: screen((s, ...all) => s.revoke(...all)) },
  { name: "confirm", takes: "DEVICE", values: devices(), run: cliCommand("confirm") },
  { name: "standby", takes: "[DEVICE]", values: devices("computer"), run: cliCommand("standby") },
  { name: "folders", takes: "[add|remove]", run: cliCommand("folders") },
  { name: "notify", takes: "[test|ntfy|off]", run: cliCommand("notify") },
  { name: "verify", takes: "[FILE]", run: cliCommand("verify") },
  { name: "mcp", takes: "[COMMAND]", run: cliCommand("mcp") },
  { name: "setup", takes: "[PROVIDER]", run: setUp },
  { name: "doctor", run: cliCommand("doctor") },
  { name: "baton", takes: "COMMAND", run: cliCommand() },
  { name: "attach", takes: "FILE", run: ({ composer }, path) => composer.attachments.add(pathIn(path.replace(/^@/, ""), composer.folder)) },
  { name: "screen", run: ({ composer }) => composer.toggleScreen() },
  { name: "editor", run: ({ composer }) => composer.compose() },
  { name: "copy", on: TASK, run: ofTask((s, ui, task) => s.copyReply(ui, task)) },
  { name: "search", takes: "[TEXT]", on: TASK, run: (ui, text) => search(ui, ui.base.viewport, text) },
  { name: "mouse", run: (ui) => ui.showMessage(WORDS[ui.language].messages[ui.terminal.toggleMouse() ? "mouseTaken" : "mouseLeft"]) },
  { name: "open", takes: "[TASK]", run: (ui, task) => (task ? ui.showTask(task) : pickTask(ui, false)) },
  { name: "tasks", run: (ui) => ui.showList() },
  { name: "assistant", run: (ui) => ui.showAssistant() },
  { name: "quit", run: (ui) => ui.quit() },
  { name: "exit", run: (ui) => ui.quit() },
];

/** The commands that the menu offers on the present page. */
export const offeredCommands = (ui: Ui): OfferedCommand[] =>
  COMMANDS.filter(({ on }) => on?.includes(ui.base.name) ?? true).map(({ name, takes, values }) => ({
    name,
    takes,
    description: COMMAND_HELP[name][ui.language],
    values: () => values?.(ui) ?? [],
    models: name === "model" ? () => modelsFor(ui) : undefined,
  }));

/** `baton setup` is interactive, so the UI releases the terminal while it runs. */
async function setUp({ terminal, starter, language }: Ui, rest: string): Promise<void> {
  const command = [process.execPath, "setup", ...wordsOf(rest)];
  const { exitCode } = terminal.runOutside(() => Bun.spawnSync(command, { stdio: ["inherit", "inherit", "inherit"] }));
  await starter.findModel();
  if (exitCode === 1 || exitCode === 2) throw new Refusal(WORDS[language].messages.notSetUp);
}

/** Runs a shell command. After `!` its output is attached to the next line, and after `!!` it is not. */
async function runShellLine(ui: Ui, line: string): Promise<void> {
  const command = line.replace(/^!!?/, "").trim();
  if (command === "") throw new Refusal(WORDS[ui.language].messages.usage("!git status"));
  const beside = await ui.base.run?.(command);
  if (!beside) await ui.showTask(await ui.starter.run(command));
  const watched = beside ?? ui.base.task?.watched;
  if (watched && !line.startsWith("!!")) ui.composer.attachments.outputs.push(watched);
}

export async function handleLine(ui: Ui, line: string): Promise<void> {
  const { base } = ui;
  const { messages } = WORDS[ui.language];
  const { word, rest = "" } = (line.startsWith("/") && slashCommand(line)) || {};
  const slash = COMMANDS.find(({ name }) => `/${name}` === word);
  if (line.startsWith("!")) return runShellLine(ui, line);
  if (slash && !slash.takes && rest !== "") throw new StrayText(`/${slash.name}`);
  if (isAssistantCommand(line) || (word === "/stop" && base.name === "list")) return ui.showAssistant().submit(line);
  if (!slash?.run) return base.submit(line);
  if (slash.on && !slash.on.includes(base.name))
    throw new Refusal(slash.on === LIST ? messages.forNewTasks : messages.forOneTask);
  if (rest === "" && /^[A-Z]/.test(slash.takes ?? "")) throw new Refusal(messages.usage(`${word} ${slash.takes}`));
  await slash.run(ui, rest);
}
