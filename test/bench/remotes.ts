/** This process as a second screen: a device paired with baton, or a subscriber to `opencode serve`. */
import { join } from "node:path";
import { _iterSSEMessages } from "openai/core/streaming";
import { Device } from "../../src/agent/device/device";
import { fileBlobs } from "../../src/host/home/blobs";
import { openStore } from "../../src/host/home/store";
import { nodeCrypto as crypto } from "../../src/host/os/crypto";
import { openAsks, statusOf } from "../../src/task/state";
import { dial } from "../../sync/dial";
import { identityFrom } from "../../sync/identity";
import { systemClock as clock } from "../../sync/ports";
import { BATON, OPENCODE, PROMPT, type Seat } from "./agents";

export interface Screen {
  /** baton only: the address at which the device has paired. */
  paired?(url: string): void;
  text(piece: string): void;
  ask(allow: () => Promise<unknown>): void;
}

/** Starts one task, shows it on the screen, and returns when it has ended. */
export type Remote = (seat: Seat, screen: Screen, signal: AbortSignal) => Promise<void>;

export const pairedDevice: Remote = async (seat, screen, signal) => {
  const ended = Promise.withResolvers<void>();
  signal.addEventListener("abort", () => ended.reject(signal.reason));
  const store = await openStore(join(seat.root, "paired.db"));
  const report = (context: string, error: unknown) => ended.reject(new Error(context, { cause: error }));
  const platform = { crypto, clock, store, blobs: fileBlobs(join(seat.root, "blobs")), dial, report };
  const device = await Device.create(platform, identityFrom(crypto, crypto.random(32), "bench", "phone"));
  await device.taskCache.open();
  const { mesh } = await device.connect();
  try {
    const { link } = JSON.parse((await seat.run([BATON, "pair", "--json"])).stdout);
    await mesh.join(link);
    screen.paired?.(new URL(link).origin);
    device.streamed.on(({ source, text }) => source === "model" && screen.text(text));
    const shown = new Set<string>();
    device.taskCache.touched.on(({ id, state }) => {
      for (const { id: ask } of openAsks(state).filter((open) => !shown.has(open.id))) {
        shown.add(ask);
        screen.ask(() => device.request(id, { kind: "decide", ask, verdict: "once" }));
      }
      if (["done", "failed", "paused"].includes(statusOf(state))) ended.resolve();
    });
    await Promise.all([seat.run([BATON, "run", "--detach", PROMPT]), ended.promise]);
  } finally {
    mesh.close();
  }
};

export const opencodeSubscriber: Remote = async (seat, screen, signal) => {
  await using server = Bun.spawn([OPENCODE, "serve", "--hostname", "127.0.0.1", "--port", "0"], {
    cwd: seat.folder,
    env: seat.env,
    signal,
  });
  let url: string | undefined;
  for await (const chunk of server.stdout.values({ preventCancel: true })) {
    url = /http:\/\/127\.0\.0\.1:\d+/.exec(Buffer.from(chunk).toString())?.[0];
    if (url) break;
  }
  const post = async (path: string, body: object) => {
    const headers = { "content-type": "application/json" };
    const response = await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body), signal });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response;
  };
  const events = _iterSSEMessages(await fetch(`${url}/event`, { signal }), new AbortController());
  const { id } = await (await post("/session", {})).json();
  await post(`/session/${id}/prompt_async`, { parts: [{ type: "text", text: PROMPT }] });
  for await (const { data } of events) {
    const { type, properties } = JSON.parse(data);
    if (type === "message.part.delta") screen.text(properties.delta);
    if (type === "permission.asked") screen.ask(() => post(`/permission/${properties.id}/reply`, { reply: "once" }));
    if (type === "session.idle") return;
  }
};
