/** What a followed task's model is doing. It goes to standard error, so that none of it mixes into the answer. */
import type { Watched } from "../client/connection";
import { write } from "../client/stdio";
import type { LivePiece } from "../task/messages/live";
import type { ModelWait } from "../task/messages/model-wait";
import { plain } from "../task/plain";
import type { Rec } from "../task/records";
import { fallbackLine } from "../task/view/model-lines";
import { modelWaitLine, modelWaitNotes, modelWaitOf, rowOf } from "../task/view/status-lines";
import { CLI_WORDING } from "../task/wording/cli";
import { AGENT_WORDING } from "../task/wording/model";
import { paint } from "./print";

export class ModelNotes {
  private wait: ModelWait | undefined;
  /** The reasoning of the reply that is arriving: all that was printed of it, and how far its stream has come. */
  private streamed: { text: string; end: number } | undefined;
  private atLineStart = true;
  private hasHinted = false;

  /** `makeRoom` ends a line that standard output has left open on the same terminal. */
  constructor(
    private readonly watched: Watched,
    private readonly opensReasoning = false,
    private readonly makeRoom = () => {},
  ) {}

  /** Tells of a wait once, however many attempts it takes, and then of its end. */
  checkWait(): void {
    const { state, presence } = this.watched;
    const [before, wait] = [this.wait, modelWaitOf(rowOf(state), presence)];
    if (before?.model === wait?.model && before?.cause === wait?.cause) return;
    this.wait = wait;
    const { language, id } = state;
    if (wait) this.line([modelWaitLine(wait, language), ...modelWaitNotes(wait, language, id)].join("\n  "), "yellow");
    else if (before) this.line(CLI_WORDING[language].waitOver(before.model));
  }

  reasoningPiece({ offset, text }: LivePiece): void {
    if (!this.streamed) this.reasoningHeading();
    this.streamed ??= { text: "", end: offset };
    if (offset === 0) this.endLine();
    const fresh = offset === 0 ? text : text.slice(Math.max(0, this.streamed.end - offset));
    this.streamed = { text: this.streamed.text + fresh, end: offset + text.length };
    this.reasoningText(fresh);
  }

  /** Prints what the stream did not bring of a reply's reasoning. */
  reasoning({ body, ctl }: Rec<"reply">): void {
    const streamed = ctl.run ? undefined : this.streamed?.text;
    if (!ctl.run) this.streamed = undefined;
    const whole = body?.reasoning?.trim();
    if (whole && streamed === undefined) this.reasoningHeading(ctl.run);
    const seen = streamed?.trimStart() ?? "";
    if (whole?.startsWith(seen)) this.reasoningText(whole.slice(seen.length));
    this.endLine();
  }

  fallback(reply: Rec<"reply">): void {
    const line = fallbackLine(this.watched.state, reply);
    if (line) this.line(line);
  }

  endLine(): void {
    if (!this.atLineStart) void write("\n", "stderr");
    this.atLineStart = true;
  }

  /** Folded reasoning is this line alone, which a log can do without. */
  private reasoningHeading(run?: string): void {
    if (!this.opensReasoning && !process.stderr.isTTY) return;
    const { language } = this.watched.state;
    const hint = this.opensReasoning || this.hasHinted ? "" : ` (${CLI_WORDING[language].openReasoning})`;
    this.hasHinted = true;
    this.line(`${run ? `${run} │ ` : ""}${AGENT_WORDING[language].reasoning}${hint}`);
  }

  private reasoningText(text: string): void {
    if (!this.opensReasoning || text === "") return;
    this.makeRoom();
    const barred = plain(text).replace(/\n(?!$)/g, "\n  │ ");
    void write(paint("dim", this.atLineStart ? `  │ ${barred}` : barred, "stderr"), "stderr");
    this.atLineStart = barred.endsWith("\n");
  }

  private line(text: string, colour: "dim" | "yellow" = "dim"): void {
    this.makeRoom();
    this.endLine();
    void write(`${paint(colour, `· ${plain(text)}`, "stderr")}\n`, "stderr");
  }
}
