/** A task's dev server opens on the computer that the user sits at. */
// Needs: node
import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { call } from "../../support/model";
import { openPeer } from "../../support/peers";
import { openTerminal } from "../../support/terminal";
import { until, world } from "../../support/world";

/** Sends back all that it gets, and a last word once the client has ended its side. */
const ECHO = `require("net").createServer({ allowHalfOpen: true }, (client) => {
  client.on("error", () => {}).on("end", () => client.end("bye")).pipe(client, { end: false });
}).listen(process.argv[2], "127.0.0.1");`;

async function echoed(port: number, bytes: Buffer): Promise<Buffer> {
  const socket = connect({ host: "127.0.0.1", port, allowHalfOpen: true });
  const chunks: Buffer[] = [];
  await once(socket.on("data", (chunk: Buffer) => chunks.push(chunk)).end(bytes), "close");
  return Buffer.concat(chunks);
}

test("it opens where the task began and where it is watched, at its own port if that is free, and for no viewer", async () => {
  await using w = await world();
  const [laptop, desk, other] = [w.device("laptop"), w.device("desk"), w.device("other")];
  await w.pair(desk, laptop);
  await w.pair(desk, other);
  // The devices share one loopback, so the port is kept from the first two.
  using taken = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const { port } = taken;
  w.model.script(call("bash", { command: `node echo.js ${port} & sleep 0.3` }), "It is up.");
  const task = await laptop.start("serve it", { cwd: w.repo({ "echo.js": ECHO }) });
  await laptop.asked(task);
  await laptop.ok(["handoff", task, "--to", "desk", "--allow", "run"]);
  const [there] = (await desk.when(task, ({ servers }) => servers.length > 0)).servers;
  const [here = ""] = (await laptop.when(task, ({ servers }) => servers[0] && servers[0] !== there)).servers;
  const first = Number(new URL(here).port);
  const large = randomBytes(12 * 1024 * 1024);
  const answers = await Promise.all([large, ...Array(20).fill(Buffer.from("hi "))].map((one) => echoed(first, one)));
  expect(answers[0]?.equals(Buffer.concat([large, Buffer.from("bye")]))).toBe(true);
  expect(new Set(answers.slice(1).map(String))).toEqual(new Set(["hi bye"]));

  expect((await other.when(task, ({ servers }) => servers.length > 0)).servers).toEqual([`${there}`]);
  taken.stop();
  await using ui = openTerminal(other, w.folder(), ["--resume", task]);
  await ui.shows(`Serving http://localhost:${port}`);
  expect(`${await echoed(port, Buffer.from("again "))}`).toBe("again bye");

  using foreign = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  for (const [role, asked] of [
    ["view", port],
    ["steer", foreign.port],
  ] as const) {
    using peer = await openPeer(role);
    const { key } = await peer.mesh.join((await desk.json(["pair", "--role", role])).link);
    const link = await until(() => peer.mesh.linkTo(key));
    const value = { task, port: asked, id: crypto.randomUUID() };
    await expect(link.call("server-connect", { value })).rejects.toThrow("has no server on port");
  }

  await laptop.ok(["stop", task]);
  const isClosed = (one: number) =>
    echoed(one, Buffer.alloc(0)).then(
      () => false,
      ({ code }) => code === "ECONNREFUSED",
    );
  await until(async () => (await isClosed(port)) && isClosed(first));
});
