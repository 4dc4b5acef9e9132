/** Readline prompts for `baton setup`: text, a secret, or a numbered choice. Standard input must be a terminal. */
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { write } from "../client/stdio";
import { paint, print } from "./print";

export interface Choice<T> {
  label: string;
  value: T;
  /** It is not shown, but can be chosen by name. */
  isHidden?: boolean;
}

export const numbered = (labels: string[]): string =>
  `${labels.map((label, at) => `${paint("bold", String(at + 1).padStart(3))}  ${label}`).join("\n")}\n`;

/** Use one instance for the whole dialogue, so that nothing typed ahead is lost or echoed between two questions. */
export class Questions {
  private isHidden = false;
  private readonly terminal = createInterface({
    input: process.stdin,
    output: new Writable({
      write: (bytes, _, done) => {
        if (!this.isHidden) void write(bytes, "stderr");
        done();
      },
    }),
    terminal: true,
    historySize: 0,
  }).on("SIGINT", () => this.terminal.close());
  private readonly lines = this.terminal[Symbol.asyncIterator]();
  /** A read that an aborted question left open. Its line answers the next one. */
  private reading: Promise<IteratorResult<string>> | undefined;

  async line(question: string, usual = "", signal?: AbortSignal): Promise<string> {
    this.prompt(`${question}${usual && paint("dim", ` [${usual}]`)}: `);
    return (await this.next(signal)) || usual;
  }

  async secret(question: string): Promise<string> {
    this.prompt(`${question} ${paint("dim", "(not shown)")}: `);
    this.isHidden = true;
    const answer = await this.next();
    this.isHidden = false;
    print("");
    return answer;
  }

  async needed(question: string, usual?: string): Promise<string> {
    return (await this.line(question, usual)) || this.needed(question, usual);
  }

  async pick<T>(question: string, choices: Choice<T>[]): Promise<T> {
    const shown = choices.filter(({ isHidden }) => !isHidden);
    print(numbered(shown.map(({ label }) => label)));
    for (;;) {
      const answer = (await this.line(question, "1")).normalize("NFKC").toLowerCase();
      const chosen =
        shown[Number(answer) - 1] ??
        choices.find(({ label }) => label.toLowerCase().startsWith(answer)) ??
        choices.find(({ label }) => label.toLowerCase().endsWith(` ${answer}`));
      if (chosen) return chosen.value;
      print(`Type a number from 1 to ${shown.length}.`);
    }
  }

  [Symbol.dispose](): void {
    this.terminal.close();
  }

  private prompt(text: string): void {
    this.terminal.setPrompt(text);
    this.terminal.prompt();
  }

  private async next(signal?: AbortSignal): Promise<string> {
    const aborted = Promise.withResolvers<never>();
    const abort = () => {
      void write("\n", "stderr");
      aborted.reject(signal?.reason);
    };
    signal?.addEventListener("abort", abort);
    this.reading ??= this.lines.next();
    const { done, value } = await Promise.race([this.reading, aborted.promise]);
    this.reading = undefined;
    signal?.removeEventListener("abort", abort);
    if (!done) return value.trim();
    await write("\n");
    process.exit(130);
  }
}
