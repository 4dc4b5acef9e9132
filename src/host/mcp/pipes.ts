/**
 * MCP over a program's standard input and output. The SDK's own transport copies all that it holds at each chunk, so
 * one large result would stall the daemon for seconds.
 */
import { deserializeMessage, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import type { Subprocess } from "bun";
import type { Launch } from "../shell/launcher";

export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const NEWLINE = 10;

export interface Listener {
  /** What the program writes that is no message. */
  remark(text: string): void;
  tooLarge(): void;
}

export class Pipes implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  private readonly warden: Subprocess<"pipe", "pipe", "pipe">;

  constructor(
    launch: Launch,
    cwd: string,
    private readonly listener: Listener,
  ) {
    this.warden = Bun.spawn({ ...launch, cwd, detached: true, stdio: ["pipe", "pipe", "pipe"] });
  }

  async start(): Promise<void> {
    void Promise.allSettled([this.readMessages(), this.readRemarks()]).then(() => this.onclose?.());
  }

  async send(message: JSONRPCMessage): Promise<void> {
    await this.warden.stdin.write(serializeMessage(message));
    await this.warden.stdin.flush();
  }

  /** The warden answers this signal by killing all below it. */
  async close(): Promise<void> {
    this.warden.kill("SIGTERM");
    await this.warden.exited;
  }

  private async readMessages(): Promise<void> {
    let [pieces, size]: [Uint8Array[], number] = [[], 0];
    for await (let chunk of this.warden.stdout) {
      for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE)) {
        this.hear(Buffer.concat([...pieces, chunk.subarray(0, end)]).toString());
        [pieces, size, chunk] = [[], 0, chunk.subarray(end + 1)];
      }
      pieces.push(chunk);
      size += chunk.length;
      if (size > MAX_MESSAGE_BYTES) return this.listener.tooLarge();
    }
  }

  /** Many servers print a banner or a log where only messages belong. */
  private hear(line: string): void {
    try {
      this.onmessage?.(deserializeMessage(line));
    } catch {
      this.listener.remark(`${line}\n`);
    }
  }

  private async readRemarks(): Promise<void> {
    for await (const text of this.warden.stderr.pipeThrough(new TextDecoderStream())) this.listener.remark(text);
  }
}
