/** A step's output: masked, shown live, capped for the model, and kept whole as a blob when it is long. */
import { utf8 } from "../../../sync/bytes";
import type { BlobWriter } from "../../../sync/ports";
import { messageOf } from "../../../sync/refusal";
import { LIVE_TAIL_CHARS, type LivePiece } from "../../task/messages/live";
import type { Masker, MaskingStream } from "../../task/policy/secrets";
import type { Artifact } from "../../task/records";
import { TerminalText } from "../../task/terminal-text";
import type { Device } from "../device/device";

const HEAD_CHARS = 12_000;
const TAIL_CHARS = 28_000;
export const MAX_OUTPUT_CHARS = HEAD_CHARS + TAIL_CHARS;
/** A command that prints without end must not fill the disk. */
const MAX_KEPT_CHARS = 4 * 2 ** 30;

type Source = LivePiece["source"];

/** One stream of live text, masked on its way out. */
export class Stream {
  private offset = 0;
  /** The end of what came while another stream was shown. */
  private unsent = "";
  private readonly masking = new Map<Source, MaskingStream>();

  constructor(
    private readonly device: Pick<Device, "stream">,
    private readonly masker: Masker,
    private readonly name: Pick<LivePiece, "task" | "after">,
    private readonly keep: (text: string, source: Source) => unknown = () => {},
    private readonly isShown = () => true,
  ) {}

  push(text: string, source: Source): Promise<unknown> {
    const masking = this.masking.get(source) ?? (source === "model" ? this.masker.knownStream() : this.masker.stream());
    this.masking.set(source, masking);
    return this.emit(masking.push(text), source);
  }

  async end(): Promise<void> {
    for (const [source, masking] of this.masking) await this.emit(masking.end(), source);
  }

  private emit(text: string, source: Source): Promise<unknown> {
    if (text === "") return Promise.resolve();
    this.offset += text.length;
    const due = this.unsent + text;
    const isShown = this.isShown();
    this.unsent = isShown ? "" : due.slice(-LIVE_TAIL_CHARS);
    const piece = { ...this.name, source, offset: this.offset - due.length, text: due };
    return Promise.all([isShown && this.device.stream(piece), this.keep(text, source)]);
  }
}

/** A program's masked output without its redraws. It is masked again, since colour codes can split a secret. */
export class ProgramText {
  private readonly terminal = new TerminalText();

  constructor(private readonly masker: Masker) {}

  push(text: string, source: Source): string {
    return this.masked(this.terminal.push(text, source));
  }

  end(): string {
    return this.masked(this.terminal.end());
  }

  private masked(text: string): string {
    return text && this.terminal.hasRedrawn ? this.masker.text(text) : text;
  }
}

export class Output {
  private head = "";
  private tail = "";
  private length = 0;
  private writer: BlobWriter | undefined;
  private writing: Promise<void> = Promise.resolve();
  private fault: string | undefined;

  constructor(private readonly open: () => BlobWriter) {}

  add(text: string): Promise<void> {
    this.length += text.length;
    if (this.length <= MAX_OUTPUT_CHARS) {
      this.tail += text;
      return this.writing;
    }
    const whole = this.tail + text;
    const unsaved = this.writer ? text : whole;
    const writer = this.writer ?? this.open();
    if (!this.writer) this.head = whole.slice(0, HEAD_CHARS);
    this.writer = writer;
    this.tail = whole.slice(-TAIL_CHARS);
    const isEndless = this.length > MAX_KEPT_CHARS;
    this.writing = this.writing.then(() =>
      this.attempt(writer, () =>
        isEndless
          ? Promise.reject(new Error(`it is over ${MAX_KEPT_CHARS / 2 ** 30} GB`))
          : writer.write(utf8(unsaved)),
      ),
    );
    return this.writing;
  }

  async close(name: string): Promise<{ text: string; artifacts: Artifact[] }> {
    await this.writing;
    const { writer } = this;
    if (!writer) return { text: this.tail, artifacts: [] };
    const blob = await this.attempt(writer, () => writer.close());
    const artifacts = blob ? [{ name, ...blob }] : [];
    const fate = this.fault ? `could not be kept: ${this.fault}` : `is kept for the user as ${name}`;
    const gap = `[${this.length - MAX_OUTPUT_CHARS} characters left out. The whole ${fate}. Narrow the call to see more.]`;
    return { text: `${this.head}\n${gap}\n${this.tail}`.toWellFormed(), artifacts };
  }

  /** A full disk costs the stored copy, not the step, and the space is freed at once. */
  private async attempt<T>(writer: BlobWriter, act: () => Promise<T>): Promise<T | undefined> {
    if (this.fault) return undefined;
    return act().catch(async (error) => {
      this.fault = messageOf(error);
      await writer.abort();
      return undefined;
    });
  }
}
