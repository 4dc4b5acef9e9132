/** The one port: the phone's page, and the WebSocket that links are made on. Nothing here trusts its caller. */

import { networkInterfaces } from "node:os";
import type { ServerWebSocket } from "bun";
import { type Context, Hono } from "hono";
import { MAX_MESSAGE_BYTES } from "../../../sync/link";
import { MAX_FRAME_BYTES } from "../../../sync/noise";
import type { Socket } from "../../../sync/ports";
import { LOOPBACK } from "./address";

/** Connections that have not yet proved a paired key. A new one displaces the oldest, so idle ones lock nobody out. */
export const MAX_UNAUTHENTICATED = 64;
export const MAX_REQUESTS_PER_SECOND = 200;
/** A caller that is refused at once asks again at once, and keeps the daemon busy refusing. */
const REFUSAL_DELAY_MS = 1000;
const IDLE_SECONDS = 10;

export type Pages = Record<string, { type: string; gzip: string; br: string }>;

const HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' blob:",
    // The page links to every computer that it is paired with, and calls whichever model the user names.
    "connect-src 'self' ws: wss: http: https:",
    "manifest-src 'self'",
    "worker-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; "),
  "x-content-type-options": "nosniff",
  // Merely looking up the host of a link that a model wrote would send its name out.
  "x-dns-prefetch-control": "off",
  "referrer-policy": "no-referrer",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-cache",
  vary: "accept-encoding",
};

interface Caller {
  address: string;
  /** `origin` is the caller's address, or the one that a proxy on this machine names. */
  upgrade(origin: string, ticket?: string): boolean;
}

/** Counts each address's requests in the current second. */
function rateLimit(now: () => number): (address: string) => boolean {
  const counts = new Map<string, number>();
  let second = 0;
  return (address) => {
    const current = Math.floor(now() / 1000);
    if (current !== second) counts.clear();
    second = current;
    const count = (counts.get(address) ?? 0) + 1;
    counts.set(address, count);
    return count <= MAX_REQUESTS_PER_SECOND;
  };
}

/** A proxy on this machine names the real caller last. That proves nothing, and grants nothing. */
function originOf({ env, req }: Context<{ Bindings: Caller }>): string {
  return (env.address === LOOPBACK && req.header("x-forwarded-for")?.split(",").at(-1)?.trim()) || env.address;
}

function isOwnAddress(origin: string): boolean {
  const address = origin.replace(/^::ffff:/, "");
  const own = Object.values(networkInterfaces()).flatMap((entries = []) => entries.map((entry) => entry.address));
  return address.startsWith("127.") || own.includes(address);
}

export function pageApp(pages: Pages, now: () => number, pause: (ms: number) => unknown = Bun.sleep) {
  const isAllowed = rateLimit(now);
  const files = new Map(
    Object.entries(pages).map(([path, { type, gzip, br }]) => {
      return [
        path,
        {
          type,
          gzip: Uint8Array.fromBase64(gzip),
          br: Uint8Array.fromBase64(br),
          etag: `W/"${Bun.hash(gzip).toString(36)}"`,
        },
      ];
    }),
  );
  return new Hono<{ Bindings: Caller }>()
    .use(async (c, next) => {
      if (isAllowed(originOf(c))) return next();
      await pause(REFUSAL_DELAY_MS);
      return c.text(`More than ${MAX_REQUESTS_PER_SECOND} requests a second.`, 429, { "retry-after": "1" });
    })
    .get("/link", (c) =>
      c.env.upgrade(originOf(c), c.req.query("ticket")) ? c.body(null) : c.text("This address takes a WebSocket.", 426),
    )
    .get("*", (c) => {
      const file = files.get(c.req.path);
      if (!file) return c.notFound();
      const headers = { ...HEADERS, "content-type": file.type, etag: file.etag };
      if (c.req.header("if-none-match") === file.etag) return c.body(null, 304, headers);
      const coding = (["br", "gzip"] as const).find((name) => c.req.header("accept-encoding")?.includes(name));
      if (!coding) return c.body(Bun.gunzipSync(file.gzip), 200, headers);
      return c.body(file[coding], 200, { ...headers, "content-encoding": coding });
    });
}

export interface Listener {
  host: string;
  port: number;
  /** With `keepsLinks`, only new connections are refused. */
  stop(keepsLinks?: boolean): void;
}

type WebSocketConnection = ServerWebSocket<{ socket?: Socket; isLocal: boolean; ticket?: string }>;

/** `accept` rejects for a connection that does not become a link. Throws if the address cannot be bound. */
export function listen(
  host: string,
  port: number,
  pages: Pages,
  accept: (socket: Socket, ticket?: string) => Promise<void>,
  tls?: { cert: string; key: string },
): Listener {
  const app = pageApp(pages, Date.now);
  const unauthenticated = new Set<WebSocketConnection>();
  const server = Bun.serve<WebSocketConnection["data"]>({
    hostname: host,
    port,
    tls,
    development: false,
    idleTimeout: IDLE_SECONDS,
    maxRequestBodySize: 1024,
    fetch: (request, self) =>
      app.fetch(request, {
        address: self.requestIP(request)?.address ?? "",
        upgrade: (origin, ticket) => self.upgrade(request, { data: { isLocal: isOwnAddress(origin), ticket } }),
      }),
    websocket: {
      maxPayloadLength: MAX_FRAME_BYTES,
      // Past this limit Bun would drop frames, and every later one would fail to decrypt.
      backpressureLimit: 2 * MAX_MESSAGE_BYTES,
      closeOnBackpressureLimit: true,
      open(connection) {
        const [oldest] = unauthenticated;
        if (oldest && unauthenticated.size >= MAX_UNAUTHENTICATED) {
          unauthenticated.delete(oldest);
          oldest.terminate();
        }
        unauthenticated.add(connection);
        connection.data.socket = socketOn(connection);
        // Only the caller is told of a failed handshake. Logging it would let anyone fill the disk.
        const settled = () => unauthenticated.delete(connection);
        accept(connection.data.socket, connection.data.ticket).then(settled, settled);
      },
      message: (connection, frame) =>
        typeof frame === "string" ? connection.terminate() : connection.data.socket?.onFrame(frame),
      close: (connection) => connection.data.socket?.onClose(),
    },
  });
  return { host, port: server.port ?? port, stop: (keepsLinks) => void server.stop(!keepsLinks) };
}

const socketOn = (connection: WebSocketConnection): Socket => ({
  send: (frame) => void connection.sendBinary(frame),
  close: () => connection.close(),
  buffered: () => connection.getBufferedAmount(),
  isLocal: connection.data.isLocal,
  onFrame: () => undefined,
  onClose: () => undefined,
});
