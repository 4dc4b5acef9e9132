/** Readline prompts for `baton setup`: text, a secret, or a numbered choice. Standard input must be a terminal. */
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { write } from "../client/stdio";
import { paint, print } from "./print";

export interface Choice<T> {
  label: string;
  value: T;
}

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

  async line(question: string, usual = ""): Promise<string> {
    this.prompt(`${question}${usual && paint("dim", ` [${usual}]`)}: `);
    return (await this.next()) || usual;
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
    print(`${choices.map(({ label }, at) => `  ${paint("bold", String(at + 1))}  ${label}`).join("\n")}\n`);
    for (;;) {
      const answer = (await this.line(question, "1")).normalize("NFKC").toLowerCase();
      const chosen = choices[Number(answer) - 1] ?? choices.find(({ label }) => label.toLowerCase().startsWith(answer));
      if (chosen) return chosen.value;
      print(`Type a number from 1 to ${choices.length}.`);
    }
  }

  [Symbol.dispose](): void {
    this.terminal.close();
  }

  private prompt(text: string): void {
    this.terminal.setPrompt(text);
    this.terminal.prompt();
  }

  private async next(): Promise<string> {
    const { done, value } = await this.lines.next();
    if (!done) return value.trim();
    await write("\n");
    process.exit(130);
  }
}
