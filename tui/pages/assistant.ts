/** The conversation with the assistant, one key away from the task list. */
import { variables } from "../../src/client/connect";
import { type Exchange, slashCommand } from "../../src/task/messages/assistant";
import { localZone } from "../../src/task/messages/schedules";
import { Screen, type Upload } from "../../src/task/messages/screen";
import { nameOf } from "../../src/task/view/status-lines";
import { ASSISTANT_WORDING } from "../../src/task/wording/assistant";
import { messageOf, Refusal } from "../../sync/refusal";
import { arrowOf, distanceOf, type KeyAction } from "../input/keymap";
import type { Key } from "../terminal/key-decoder";
import { joined, type Line, memoizedLines, prefixed, rule, span, spread, tinted, wrap } from "../text";
import { type Blocks, Viewport } from "../viewport";
import { markdownLines } from "../views/markdown";
import { WORDS } from "../wording";
import type { BasePage, Ui } from "./page";

const memoized = memoizedLines<Exchange>(50);

export class AssistantPage implements BasePage {
  readonly name = "assistant";
  readonly viewport = new Viewport(() => this.blocks());
  private exchanges: Exchange[] = [];
  /** The last command and its answer, which the conversation does not keep. */
  private commandExchange: Exchange | undefined;
  private width = 1;
  private isOpen = true;

  constructor(private readonly ui: Ui) {
    this.listen().catch((error) => ui.showMessage(messageOf(error), "bad"));
  }

  lines(width: number, height: number): Line[] {
    const { list, language } = this.ui;
    const words = ASSISTANT_WORDING[language];
    const device = list ? [span(nameOf(list.presence, list.presence.self), "accent")] : [];
    const waiting = list?.tasks.filter(({ needsUser }) => needsUser).length;
    const head = [
      spread(
        joined([span(words.title, "bold"), ...device]),
        waiting ? [span(WORDS[language].needYou(waiting), "warn")] : [],
        width,
      ),
      rule(width),
    ];
    this.width = width;
    if (this.blocks().count === 0) return [...head, ...wrap([span(words.welcome, "faint")], width)];
    return [...head, ...this.viewport.lines(Math.max(1, height - head.length))];
  }

  hint(): string {
    return WORDS[this.ui.language].hint.assistant;
  }

  key(_: Key, act: KeyAction | undefined): boolean {
    const { viewport } = this;
    const by = distanceOf(act, viewport.height) ?? (viewport.hasMore ? arrowOf(act) : undefined);
    if (by) viewport.scroll(by);
    const leaves = act === "back" || act === "next";
    if (leaves) this.ui.showList();
    return Boolean(by || leaves);
  }

  /** Returns before the answer, so that a slow model holds up neither `/stop` nor the other pages. */
  async submit(text: string): Promise<void> {
    const { ui } = this;
    const { composer, connection, language } = ui;
    const { safe, readOnly, plan, forbid } = ui.starter.choices;
    const ask = (files: Upload[]) => {
      const screen = Screen.safeParse(files[0]).data;
      if (files.length > (screen ? 1 : 0)) throw new Refusal(WORDS[language].messages.onePicture);
      const limits = { safe, readOnly, plan, forbid };
      return connection.call("assistant", {
        text,
        language,
        zone: localZone(),
        screen,
        limits,
        folder: process.cwd(),
        variables: variables(),
      });
    };
    this.viewport.scroll(Infinity);
    this.commandExchange = undefined;
    (slashCommand(text) ? ask([]) : composer.attachments.send(text, ask)).then(
      (exchange) => {
        if (slashCommand(text)) this.commandExchange = exchange;
        const schedules = exchange.acts.flatMap(({ schedule }) => schedule ?? []);
        if (this.isOpen && schedules.length > 0)
          ui.enqueue(async () => (await import("./schedule-card")).offerProposed(ui, schedules));
        ui.redraw();
      },
      (error) => {
        if (this.isOpen && composer.editor.text === "") composer.editor.set(text);
        ui.showMessage(messageOf(error), "bad");
      },
    );
  }

  close(): void {
    this.isOpen = false;
  }

  private async listen(): Promise<void> {
    for (let after: string | undefined; this.isOpen; this.ui.redraw()) {
      const talk = await this.ui.connection.call("talk", { after });
      this.exchanges = talk.exchanges;
      after = talk.version;
    }
  }

  private blocks(): Blocks {
    const all = this.commandExchange ? [...this.exchanges, this.commandExchange] : this.exchanges;
    return {
      count: all.length,
      at: (index) => {
        const exchange = all[index];
        return exchange ? [...(index > 0 ? [[]] : []), ...this.exchangeLines(exchange)] : [];
      },
    };
  }

  private exchangeLines(exchange: Exchange): Line[] {
    const { speaker, said, acts, reply, state, language } = exchange;
    const { width } = this;
    const presence = this.ui.list?.presence;
    const from = presence && speaker !== presence.self ? [span(`  ${nameOf(presence, speaker)}`, "faint")] : [];
    const lines = [
      ...wrap([span(said.trim(), "bold"), ...from], width, { first: span("› ", "accent") }).map((line) =>
        tinted(line, "band", width),
      ),
      [],
      ...acts.flatMap(({ text }) => wrap([span(text, "accent")], width, { first: span("▸ ", "accent") })),
    ];
    if (state === "thinking") return [...lines, [span(ASSISTANT_WORDING[language].thinking, "faint")]];
    if (reply === "") return lines;
    if (state === "failed") return [...lines, ...wrap([span(reply, "bad")], width)];
    if (slashCommand(said)) return [...lines, ...wrap([span(reply)], width)];
    return [...lines, ...memoized(exchange, [width], () => prefixed(markdownLines(reply, width - 2), span("● ")))];
  }
}
