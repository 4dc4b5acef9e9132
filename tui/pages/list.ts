/** The tasks of all devices, where a line of input starts a new one. */

import { rivalIn } from "../../src/task/shared-folder";
import { budgetLine, nameOf, type Presence } from "../../src/task/view/status-lines";
import { WORDING } from "../../src/task/wording";
import { SANDBOX_WORDING } from "../../src/task/wording/sandbox";
import { WORKTREE_WORDING } from "../../src/task/wording/worktree";
import { Refusal } from "../../sync/refusal";
import { arrowOf, distanceOf, type KeyAction } from "../input/keymap";
import { commandOf } from "../parse-line";
import type { Key } from "../terminal/key-decoder";
import { clip, fit, joined, type Line, rule, span, spread, wrap } from "../text";
import { listLines } from "../views/list";
import { resourceLines } from "../views/resources";
import { MINUTE_MS } from "../views/status";
import { WORDS } from "../wording";
import type { BasePage, Ui } from "./page";
import { offerWorktree } from "./worktree-offer";

const LOGO = [
  "█           █             ",
  "█▀▀▄  ▀▀▄  ▀█▀  ▄▀▀▄  █▀▀▄",
  "█  █ ▄▀▀█   █   █  █  █  █",
  "▀▀▀   ▀▀▀    ▀   ▀▀   ▀  ▀",
];

export class ListPage implements BasePage {
  readonly name = "list";
  /** Kept by id, so that a list that reorders cannot open another task than the one pointed at. */
  selected: string | undefined;
  /** The rows on screen. */
  private drawn = { head: 0, height: 1, ids: [] as string[] };

  constructor(private readonly ui: Ui) {}

  lines(width: number, height: number): Line[] {
    const { list, language, starter } = this.ui;
    const title = [span("baton", "bold")];
    if (!list) return [title, rule(width)];
    const { presence } = list;
    const { tasks, selected } = this.rows();
    const advice = starter.setup?.advice;
    const head = [
      spread(joined([...title, span(nameOf(presence, presence.self), "accent")]), this.deviceSummary(presence), width),
      ...this.choiceLines(presence, width),
      rule(width),
      ...resourceLines(presence, language, width),
      ...(advice ? [...wrap([span(advice, "warn")], width), []] : []),
    ];
    const room = Math.max(1, height - head.length);
    const top = Math.max(0, Math.min(selected - (room >> 1), tasks.length - room));
    const shown = tasks.slice(top, top + room);
    this.drawn = { head: head.length, height: room, ids: shown.map(({ id }) => id) };
    if (tasks.length === 0) return [...head, ...this.welcome(width, room)];
    this.ui.redrawIn(MINUTE_MS);
    return [...head, ...listLines({ tasks: shown, presence, selected: selected - top, now: Date.now() }, width)];
  }

  hint(): string {
    return WORDS[this.ui.language].hint.list;
  }

  key(key: Key, act: KeyAction | undefined): boolean {
    const { ui, drawn } = this;
    const { starter } = ui;
    const isEmpty = ui.composer.editor.text === "";
    if (act === undefined) return false;
    const { tasks, selected } = this.rows();
    const by = distanceOf(act, drawn.height) ?? (isEmpty && tasks.length > 0 ? arrowOf(act) : undefined);
    const clicked = act === "click" ? drawn.ids[(key.row ?? -1) - drawn.head] : undefined;
    const opened = act === "submit" && isEmpty ? tasks[selected]?.id : clicked;
    if (by) this.selected = tasks[Math.max(0, Math.min(tasks.length - 1, selected + by))]?.id;
    else if (opened) ui.enqueue(() => ui.showTask(opened));
    else if (act === "next") ui.showAssistant();
    else if (act === "mode") starter.cycleMode();
    else return false;
    return true;
  }

  async submit(line: string): Promise<void> {
    const { starter } = this.ui;
    const { choices } = starter;
    const command = await commandOf(line, this.ui);
    switch (command.kind) {
      case "send":
        if (command.now) throw new Refusal(WORDS[this.ui.language].messages.forOneTask);
        return this.start(command.text, command.plan);
      case "init":
        return this.start(line);
      case "mode":
        starter.mode = command.mode;
        return;
      case "grant":
        return starter.grant(command.boundary);
      case "restrict":
        choices.readOnly ||= command.readOnly;
        choices.forbid = [...new Set([...choices.forbid, ...command.forbid])];
        return;
      case "model":
        return starter.chooseModel(command.name);
      case "effort":
        choices.effort = command.effort;
        return;
      case "budget": {
        const { kind: _, ...budget } = command;
        choices.budget = { ...choices.budget, ...budget };
        return;
      }
      default:
        throw new Refusal(WORDS[this.ui.language].messages.forOneTask);
    }
  }

  async start(goal: string, plan?: boolean): Promise<void> {
    const { ui } = this;
    const start = async (isApart = false) =>
      ui.showTask(
        await ui.composer.attachments.send(goal, (files) => ui.starter.start(goal, files, { plan, isApart })),
      );
    const { owner = ui.list?.presence.self ?? "", folder, worktree, readOnly } = ui.starter.choices;
    const rival = !worktree && !readOnly && rivalIn(ui.list?.tasks ?? [], owner, folder);
    return rival ? offerWorktree(ui, rival.goal, goal, start) : start();
  }

  private deviceSummary({ self, devices }: Presence): Line {
    const words = WORDS[this.ui.language];
    const others = devices.filter(
      ({ key, standing }) => key !== self && standing !== "revoked" && standing !== "unpaired",
    );
    const waiting = this.ui.list?.tasks.filter(({ needsUser }) => needsUser).length;
    const online = others.filter((peer) => peer.online).length;
    return joined([
      ...(waiting ? [span(words.needYou(waiting), "warn")] : []),
      ...(others.length > 0 ? [span(words.online(online, others.length), "faint")] : []),
    ]);
  }

  /** What is set for new tasks, besides what the footer says. */
  private choiceLines(presence: Presence, width: number): Line[] {
    const { language, starter } = this.ui;
    const [wording, words] = [WORDING[language], WORDS[language]];
    const { owner, readOnly, forbid, budget, expect, private: isPrivate } = starter.choices;
    const granted = [...starter.allow, ...starter.fromConfig.map(SANDBOX_WORDING[language].fromConfig)];
    const facts = [
      owner && `${wording.label.device} ${nameOf(presence, owner)}`,
      granted.length > 0 && words.grants(granted.join(", ")),
      readOnly && wording.readOnly,
      ...forbid.map(wording.event.forbidden),
      isPrivate && words.private,
      starter.choices.worktree && WORKTREE_WORDING[language].own,
      budget && budgetLine(budget, language),
      expect && `→ ${expect}`,
    ].filter(Boolean);
    return facts.length > 0 ? wrap([span(facts.join(" · "), "warn")], width).slice(0, 2) : [];
  }

  private welcome(width: number, height: number): Line[] {
    const { noTasks, tips } = WORDS[this.ui.language];
    const margin = span("  ");
    const text = [
      ...wrap([span(noTasks)], width, { first: margin }),
      [],
      ...tips.map(([key = "", does = ""]) =>
        clip([margin, ...fit([span(key, "accent")], 7), span(does, "faint")], width),
      ),
    ];
    const logo = LOGO.map((row) => [margin, span(row, "accent")]);
    return height >= text.length + logo.length + 2 ? [[], ...logo, [], ...text] : text;
  }

  private rows() {
    const tasks = this.ui.list?.tasks ?? [];
    const selected = Math.max(
      0,
      tasks.findIndex(({ id }) => id === this.selected),
    );
    this.selected = tasks[selected]?.id;
    return { tasks, selected };
  }
}
