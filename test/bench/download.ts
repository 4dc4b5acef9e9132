/** A download by a sandboxed command, through the daemon's proxy, against the same one with no baton. */
import { ok } from "node:assert";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Agent, PROMPT, Seat } from "./agents";
import type { Figures } from "./figures";
import type { InstantModel } from "./model";

/** An address of the benchmark's own network namespace. One on loopback would not go through the proxy. */
const HOST = "192.168.77.1";
const PIECE = new Uint8Array(1_000_000);
const PIECES = 250;
/** The time that the server takes over each piece, in ms. */
const LINKS = { "1 Gbit/s": 8, "no limit": 0 };

async function* pieces(pace: number) {
  const start = performance.now();
  for (let sent = 0; sent < PIECES; sent++) {
    const wait = start + sent * pace - performance.now();
    if (wait > 0) await Bun.sleep(wait);
    yield PIECE;
  }
}

export async function download(agent: Agent, model: InstantModel): Promise<Figures> {
  await using seat = await Seat.open(agent, model.url);
  await seat.run(["sh", "-c", `PATH=$PATH:/usr/sbin ip address replace ${HOST}/32 dev lo`]);
  await using server = Bun.serve({
    hostname: HOST,
    port: 0,
    fetch: ({ url }) => new Response(pieces(Number(new URL(url).search.slice(1)))),
  });
  function timeOf(file: string): number {
    const [size, seconds] = readFileSync(join(seat.folder, file), "utf8").split(" ").map(Number);
    ok(size === PIECE.length * PIECES && seconds, `${file} is incomplete`);
    return seconds * 1000;
  }
  const figures: Figures = {};
  for (const [link, pace] of Object.entries(LINKS)) {
    // With -p, curl tunnels as it does for HTTPS.
    const curl = `curl -sp -o /dev/null -w '%{size_download} %{time_total}' '${server.url}?${pace}'`;
    await seat.run(["sh", "-c", `${curl} > direct`]);
    model.begin((turn) => (turn === 0 ? agent.shell(`${curl} > proxied`) : { text: "Done." }));
    await seat.run([...agent.headless(PROMPT, true), "--allow", `network:${server.url.host}`]);
    figures[`250 MB at ${link}: through the proxy, ms`] = timeOf("proxied");
    figures[`250 MB at ${link}: proxy ÷ direct`] = timeOf("proxied") / timeOf("direct");
  }
  return figures;
}
