import type { Socket } from "./ports";
import { Refusal } from "./refusal";

/** Opens the link endpoint of the device that serves `url`, with the platform's own WebSocket. */
export function dial(url: string, timeoutMs: number, ticket?: string): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const ws = new WebSocket(`${url.replace(/^http/, "ws")}/link${ticket ? `?ticket=${ticket}` : ""}`);
    ws.binaryType = "arraybuffer";
    const fail = () => {
      clearTimeout(timer);
      ws.onclose = null;
      ws.close();
      const also = url.startsWith("https:")
        ? ", that its certificate is trusted, and that its proxy passes WebSockets"
        : "";
      reject(
        new Refusal(`Nothing answers at ${url}. Check that baton runs there and is in reach${also}.`, "unreachable"),
      );
    };
    const timer = setTimeout(fail, timeoutMs);
    ws.onclose = fail;
    ws.onopen = () => {
      clearTimeout(timer);
      const socket: Socket = {
        send: (frame) => ws.readyState === WebSocket.OPEN && ws.send(frame),
        close: () => ws.close(),
        buffered: () => ws.bufferedAmount,
        onFrame: () => undefined,
        onClose: () => undefined,
      };
      ws.onmessage = ({ data }) => socket.onFrame(new Uint8Array(data));
      ws.onclose = () => socket.onClose();
      resolve(socket);
    };
  });
}
