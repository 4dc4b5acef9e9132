/** A link's frames on a byte stream, each after its length in two bytes, and the socket that ssh sessions end at. */
import { chmodSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import type { Socket } from "../../../../sync/ports";

const LENGTH_BYTES = 2;

export function framed(frame: Uint8Array): Buffer {
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt16BE(frame.length);
  return Buffer.concat([length, frame]);
}

/** Returns the function that takes the stream's chunks, and gives `socket` each frame once it is whole. */
export function frameReader(socket: Pick<Socket, "onFrame">): (chunk: Uint8Array) => void {
  let unread = Buffer.alloc(0);
  return (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= LENGTH_BYTES && unread.length >= LENGTH_BYTES + unread.readUInt16BE()) {
      const frame = unread.subarray(LENGTH_BYTES, LENGTH_BYTES + unread.readUInt16BE());
      unread = unread.subarray(LENGTH_BYTES + frame.length);
      socket.onFrame(frame);
    }
  };
}

/** `baton __link` copies an ssh session to and from this Unix socket, so no port opens. */
export async function listenForSsh(path: string, accept: (socket: Socket) => Promise<void>): Promise<string> {
  rmSync(path, { force: true });
  const server = createServer((stream) => {
    const socket: Socket = {
      send: (frame) => void stream.write(framed(frame)),
      close: () => void stream.end(),
      buffered: () => stream.writableLength,
      onFrame: () => undefined,
      onClose: () => undefined,
    };
    stream.on("data", frameReader(socket));
    stream.on("error", () => stream.destroy()).on("close", () => socket.onClose());
    // Only the caller is told of a failed handshake.
    void Promise.allSettled([accept(socket)]);
  });
  await new Promise<void>((resolve, reject) => server.on("error", reject).listen(path, resolve));
  chmodSync(path, 0o600);
  return path;
}
