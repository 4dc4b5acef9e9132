/** Both ends of a notification's way: the service that takes it, and the browser's keys that open it. */
import { createDecipheriv, createECDH, hkdfSync, randomBytes } from "node:crypto";

/** Stands in for ntfy or a push service. */
export function service(tls?: { cert: string; key: string }) {
  const state = { status: 201, posts: [] as { path: string; headers: Headers; body: Buffer }[] };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls: tls && { cert: Bun.file(tls.cert), key: Bun.file(tls.key) },
    async fetch(request) {
      const body = Buffer.from(await request.arrayBuffer());
      const { status } = state;
      state.posts.push({ path: new URL(request.url).pathname, headers: request.headers, body });
      return new Response(null, { status });
    },
  });
  const url = tls ? `https://localhost:${server.port}` : `http://127.0.0.1:${server.port}`;
  return Object.assign(state, { url, [Symbol.dispose]: () => void server.stop(true) });
}

/** A browser's side of RFC 8291. */
export function browser(endpoint: string) {
  const [curve, auth] = [createECDH("prime256v1"), randomBytes(16)];
  const own = curve.generateKeys();
  const derive = (key: Uint8Array, salt: Uint8Array, info: Uint8Array | string, length: number) =>
    Buffer.from(hkdfSync("sha256", key, salt, info, length));
  return {
    subscription: { endpoint, keys: { p256dh: own.toString("base64url"), auth: auth.toString("base64url") } },
    read(body: Buffer) {
      const [salt, sender] = [body.subarray(0, 16), body.subarray(21, 86)];
      const secret = derive(
        curve.computeSecret(sender),
        auth,
        Buffer.concat([Buffer.from("WebPush: info\0"), own, sender]),
        32,
      );
      const key = derive(secret, salt, "Content-Encoding: aes128gcm\0", 16);
      const cipher = createDecipheriv("aes-128-gcm", key, derive(secret, salt, "Content-Encoding: nonce\0", 12));
      cipher.setAuthTag(body.subarray(-16));
      const padded = Buffer.concat([cipher.update(body.subarray(86, -16)), cipher.final()]);
      return JSON.parse(padded.subarray(0, padded.lastIndexOf(2)).toString());
    },
  };
}
