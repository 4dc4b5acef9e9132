/** The conversation with the assistant, one key away from the task list. */
import { variables } from "../src/cli/client";
import type { Params, WatchedList } from "../src/cli/connection";
import { type Exchange, slashCommand } from "../src/task/assistant";
import { nameOf } from "../src/task/narrate";
import type { Language } from "../src/task/records";
import { ASSISTANT_WORDING } from "../src/task/wording/assistant";
import { messageOf } from "../sync/refusal";
import type { Act } from "./keymap";
import type { Key } from "./keys";
import type { Page, Stage } from "./page";
import { joined, type Line, rule, span, spread, wrap } from "./text";
import { markdownLines } from "./views/markdown";
import { type Anchor, type Blocks, scrolled, windowOn } from "./views/window";
import { WORDS } from "./words";

export class AssistantPage implements Page {
  private exchanges: Exchange[] = [];
  /** The last command and its answer, which the conversation does not keep. */
  private passing: Exchange | undefined;
  private window = { width: 1, height: 1 };
  private anchor: Anchor | undefined;
  private isOpen = true;

  constructor(
    private readonly stage: Stage,
    private readonly list: WatchedList,
    private readonly language: Language,
    private readonly limits: Params<"assistant">["limits"],
  ) {
    this.listen().catch((error) => stage.tell(messageOf(error)));
  }

  lines(width: number, height: number): Line[] {
    const words = ASSISTANT_WORDING[this.language];
    const { presence, tasks } = this.list;
    const title = joined([span(words.title, "bold"), span(nameOf(presence, presence.self), "accent")]);
    const needy = tasks.filter(({ needsUser }) => needsUser).length;
    const head = [
      spread(title, needy > 0 ? [span(WORDS[this.language].needYou(needy), "warn")] : [], width),
      rule(width),
    ];
    this.window = { width, height: Math.max(1, height - head.length) };
    const blocks = this.blocks();
    if (blocks.count === 0) return [...head, ...wrap([span(words.welcome, "faint")], width)];
    return [...head, ...windowOn(blocks, this.window.height, this.anchor)];
  }

  hint(): string {
    return WORDS[this.language].hint.assistant;
  }

  key(_: Key, act: Act | undefined): boolean {
    const { height } = this.window;
    const steps: Partial<Record<Act, number>> = { up: -1, down: 1, pageUp: -height, pageDown: height };
    const by = act && steps[act];
    if (by) this.anchor = scrolled(this.blocks(), height, by, this.anchor);
    const leaves = act === "back" || act === "next";
    if (leaves) this.stage.showList();
    return Boolean(by || leaves);
  }

  /** Returns before the answer, so that a slow model holds up neither `/stop` nor the other pages. */
  async submit(text: string): Promise<void> {
    const { stage, language, limits } = this;
    const screen = slashCommand(text) ? undefined : stage.screen;
    if (screen) stage.screen = undefined;
    this.anchor = undefined;
    this.passing = undefined;
    stage.connection
      .call("assistant", { text, language, screen, limits, folder: process.cwd(), variables: variables() })
      .then(
        (exchange) => {
          if (slashCommand(text)) this.passing = exchange;
          stage.redraw();
        },
        (error) => {
          if (this.isOpen && stage.editor.text === "") stage.editor.set(text);
          stage.screen ??= screen;
          stage.tell(messageOf(error));
        },
      );
  }

  close(): void {
    this.isOpen = false;
  }

  private async listen(): Promise<void> {
    for (let after: string | undefined; this.isOpen; this.stage.redraw()) {
      const talk = await this.stage.connection.call("talk", { after });
      this.exchanges = talk.exchanges;
      after = talk.version;
    }
  }

  private blocks(): Blocks {
    const all = this.passing ? [...this.exchanges, this.passing] : this.exchanges;
    return {
      count: all.length,
      at: (index) => {
        const exchange = all[index];
        return exchange ? [...(index > 0 ? [[]] : []), ...this.exchangeLines(exchange)] : [];
      },
    };
  }

  private exchangeLines({ speaker, said, acts, reply, state, language }: Exchange): Line[] {
    const { width } = this.window;
    const { presence } = this.list;
    const from = speaker === presence.self ? [] : [span(`  ${nameOf(presence, speaker)}`, "faint")];
    const lines = [
      ...wrap([span(said.trim(), "bold"), ...from], width, { first: span("› ", "accent") }),
      ...acts.flatMap(({ text }) => wrap([span(text, "accent")], width, { first: span("▸ ", "accent") })),
    ];
    if (state === "thinking") return [...lines, [span(ASSISTANT_WORDING[language].thinking, "faint")]];
    if (reply === "") return lines;
    if (state === "failed") return [...lines, ...wrap([span(reply, "bad")], width)];
    return [...lines, ...(slashCommand(said) ? wrap([span(reply)], width) : markdownLines(reply, width))];
  }
}
