/** A step's output: masked, shown live, capped for the model, and kept whole as a blob when it is long. */
import { utf8 } from "../../sync/bytes";
import type { BlobWriter } from "../../sync/ports";
import { messageOf } from "../../sync/refusal";
import type { LivePiece } from "../task/live";
import type { Artifact } from "../task/records";
import type { Masker } from "../task/secrets";
import type { Device } from "./device";

const HEAD_CHARS = 12_000;
const TAIL_CHARS = 28_000;
export const MAX_OUTPUT_CHARS = HEAD_CHARS + TAIL_CHARS;

type Source = LivePiece["source"];

/** One stream of live text, masked on its way out. */
export class Stream {
  private offset = 0;
  private readonly masking = new Map<Source, ReturnType<Masker["stream"]>>();

  constructor(
    private readonly device: Device,
    private readonly masker: Masker,
    private readonly name: Pick<LivePiece, "task" | "after">,
    private readonly keep: (text: string) => unknown = () => {},
  ) {}

  push(text: string, source: Source): Promise<unknown> {
    const masking = this.masking.get(source) ?? this.masker.stream();
    this.masking.set(source, masking);
    return this.emit(masking.push(text), source);
  }

  async end(): Promise<void> {
    for (const [source, masking] of this.masking) await this.emit(masking.end(), source);
  }

  private emit(text: string, source: Source): Promise<unknown> {
    if (text === "") return Promise.resolve();
    const { offset } = this;
    this.offset += text.length;
    return Promise.all([this.device.stream({ ...this.name, source, offset, text }), this.keep(text)]);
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
    // A full disk costs the stored copy, not the step.
    this.writing = this.writing
      .then(() => (this.fault ? undefined : writer.write(utf8(unsaved))))
      .catch((error) => {
        this.fault = messageOf(error);
      });
    return this.writing;
  }

  async close(name: string): Promise<{ text: string; artifacts: Artifact[] }> {
    await this.writing;
    if (!this.writer) return { text: this.tail, artifacts: [] };
    if (this.fault) await this.writer.abort();
    const artifacts = this.fault ? [] : [{ name, ...(await this.writer.close()) }];
    const fate = this.fault ? `could not be kept: ${this.fault}` : `is kept for the user as ${name}`;
    const gap = `[${this.length - MAX_OUTPUT_CHARS} characters left out. The whole ${fate}. Narrow the call to see more.]`;
    return { text: `${this.head}\n${gap}\n${this.tail}`.toWellFormed(), artifacts };
  }
}
