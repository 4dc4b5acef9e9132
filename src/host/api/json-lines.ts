/** JSON values, one a line, over a Unix socket. Both ends of the control socket use this. */
import type { Socket, SocketHandler } from "bun";

const MAX_LINE_BYTES = 512 * 1024 * 1024;
const NEWLINE = 10;

export class JsonLines {
  onLine: (line: string) => void = () => {};
  onClose: () => void = () => {};
  /** Bytes that the other end has not taken yet. */
  backlog = 0;
  private incoming: Buffer[] = [];
  private gathered = 0;
  private outgoing: Buffer[] = [];
  private drained: PromiseWithResolvers<void> | undefined;
  private isOpen = true;

  private constructor(private readonly socket: Socket<JsonLines>) {}

  static handlers(onOpen: (lines: JsonLines) => void): SocketHandler<JsonLines> {
    return {
      open(socket) {
        socket.data = new JsonLines(socket);
        onOpen(socket.data);
      },
      data: (socket, chunk) => socket.data.receive(chunk),
      drain: (socket) => socket.data.flush(),
      close: (socket) => socket.data.closed(),
    };
  }

  /** Resolves when the socket has taken everything sent so far, or has closed. */
  async send(value: unknown): Promise<void> {
    if (!this.isOpen) return;
    const line = Buffer.from(`${JSON.stringify(value)}\n`);
    this.backlog += line.length;
    if (this.outgoing.push(line) === 1) this.flush();
    if (this.backlog === 0) return;
    this.drained ??= Promise.withResolvers();
    return this.drained.promise;
  }

  /** Takes nothing more from the other end meanwhile. */
  pauseUntil(ready: Promise<unknown>): void {
    this.socket.pause();
    void ready.then(() => this.socket.resume());
  }

  close(): void {
    this.socket.end();
  }

  private flush(): void {
    for (let [next] = this.outgoing; next; [next] = this.outgoing) {
      const written = Math.max(0, this.socket.write(next));
      this.backlog -= written;
      if (written < next.length) return void this.outgoing.splice(0, 1, next.subarray(written));
      this.outgoing.shift();
    }
    this.drained?.resolve();
    this.drained = undefined;
  }

  private receive(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      const line = Buffer.concat([...this.incoming, chunk.subarray(start, end)]).toString();
      [this.incoming, this.gathered, start] = [[], 0, end + 1];
      this.onLine(line);
    }
    if (start < chunk.length) this.incoming.push(Buffer.from(chunk.subarray(start)));
    this.gathered += chunk.length - start;
    if (this.gathered > MAX_LINE_BYTES) this.close();
  }

  private closed(): void {
    this.isOpen = false;
    this.outgoing = [];
    this.flush();
    this.onClose();
  }
}
