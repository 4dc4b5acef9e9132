/**
 * MCP over a program's standard input and output. The SDK's own transport copies all that it holds at each chunk, so
 * one large result would stall the daemon for seconds.
 */
import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import type { Subprocess } from "bun";
import type { SpawnSpec } from "../shell/launcher";

export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const NEWLINE = 10;

export interface TransportEvents {
  /** The program's stderr, and any line of its stdout that is not JSON-RPC. */
  onLog(text: string): void;
  onTooLarge(): void;
}

export class StdioTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  private readonly reaper: Subprocess<"pipe", "pipe", "pipe">;

  constructor(
    launch: SpawnSpec,
    cwd: string,
    private readonly events: TransportEvents,
  ) {
    this.reaper = Bun.spawn({ ...launch, cwd, detached: true, stdio: ["pipe", "pipe", "pipe"] });
  }

  async start(): Promise<void> {
    void Promise.allSettled([this.readMessages(), this.readStderr()]).then(() => this.onclose?.());
  }

  async send(message: JSONRPCMessage): Promise<void> {
    await this.reaper.stdin.write(serializeMessage(message));
    await this.reaper.stdin.flush();
  }

  /** The reaper answers SIGTERM by killing the server's whole process tree. */
  async close(): Promise<void> {
    this.reaper.kill("SIGTERM");
    await this.reaper.exited;
  }

  private async readMessages(): Promise<void> {
    let [pieces, size]: [Uint8Array[], number] = [[], 0];
    for await (let chunk of this.reaper.stdout) {
      for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE)) {
        this.onLine(Buffer.concat([...pieces, chunk.subarray(0, end)]).toString());
        [pieces, size, chunk] = [[], 0, chunk.subarray(end + 1)];
      }
      pieces.push(chunk);
      size += chunk.length;
      if (size > MAX_MESSAGE_BYTES) return this.events.onTooLarge();
    }
  }

  /** Many servers print a banner or a log where only messages belong. */
  private onLine(line: string): void {
    try {
      this.onmessage?.(deserializeMessage(line));
    } catch {
      this.events.onLog(`${line}\n`);
    }
  }

  private async readStderr(): Promise<void> {
    for await (const text of this.reaper.stderr.pipeThrough(new TextDecoderStream())) this.events.onLog(text);
  }
}
