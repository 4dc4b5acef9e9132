/** Reaching devices over a slow path: adding an ssh host, linking again after an outage, and a forwarded approval. */
import { ok, strictEqual } from "node:assert";
import { connectIfRunning } from "../../src/client/connect";
import { homeOf } from "../../src/host/home/home";
import { openAsks } from "../../src/task/state";
import { until as signalled } from "../../sync/signal";
import { call } from "../support/model";
import { openPeer } from "../support/peers";
import { freePort } from "../support/port";
import { startSshd } from "../support/ssh-host";
import { BINARY, type TestDevice, until, type World, world } from "../support/world";
import { type Figures, median, timed } from "./figures";
import { slowPath } from "./slow-path";

/** Longer than a link's heartbeat lasts, and different each time, so that it ends at any point between two dials. */
const outageMs = () => 12_000 + 2000 * Math.random();
const APPROVALS = 20;
const THINKING_MS = 100;

async function relinkMs(device: TestDevice, path: Awaited<ReturnType<typeof slowPath>>): Promise<number> {
  const daemon = await until(() => connectIfRunning(homeOf(device.env)));
  const isLinked = async () => (await daemon.call("devices", {})).devices.every(({ online }) => online);
  await path.outage(outageMs());
  ok(!(await isLinked()), "the link outlived the outage");
  return timed(() => until(isLinked)).finally(() => daemon.close());
}

export async function add(): Promise<Figures> {
  await using w = await world();
  const [vm, port] = [w.device("vm"), freePort()];
  const variables = { HOME: vm.userHome, BATON_HOME: vm.home };
  using sshd = await startSshd(w.folder(), { address: "127.0.0.1", port, variables });
  using path = await slowPath(port);
  const ssh = sshd.command(path.port);
  const laptop = w.device("laptop", { BATON_SSH: ssh });
  const copy = await timed(() => Bun.$`sh -c ${`${ssh} -q vm 'cat >"$HOME/copy"' <'${BINARY}'`}`.quiet());
  strictEqual(Bun.file(`${vm.userHome}/copy`).size, Bun.file(BINARY).size);
  return {
    "Copying the binary over ssh, s": copy / 1000,
    "`baton add`, s": (await timed(() => laptop.ok(["add", "vm", "--yes"]))) / 1000,
    "`baton add` with the binary in place, s": (await timed(() => laptop.ok(["add", "vm", "--yes"]))) / 1000,
    "Link over ssh back after an outage, ms": await relinkMs(laptop, path),
  };
}

export async function relink(): Promise<Figures> {
  await using w = await world();
  const [laptop, desk, port] = [w.device("laptop"), w.device("desk"), freePort()];
  using path = await slowPath(port);
  await w.pair(laptop, desk, "--listen", `127.0.0.1:${port}`, "--url", path.url);
  return { "Link back after an outage, ms": await relinkMs(desk, path) };
}

/** From the phone's decision until it has the owner's answer. The phone pairs with `hub`, which the others dial too. */
async function approvalMs(w: World, hub: TestDevice, owner: TestDevice, route: string[]): Promise<number> {
  if (owner !== hub) await w.pair(hub, owner, ...route);
  using phone = await openPeer("phone", { kind: "phone" });
  await phone.mesh.join((await hub.json(["pair", ...route])).link);
  w.model.script(
    ...Array.from({ length: APPROVALS }, (_, n) => call("write", { path: `${n}.txt`, content: "a" })),
    "Done.",
  );
  const id = await owner.start("write", { cwd: w.folder() });
  const { taskCache } = phone.device;
  await until(() => taskCache.summaries.has(id) && phone.mesh.linkTo(taskCache.summaries.get(id)?.owner ?? ""));
  strictEqual([...phone.mesh.links].filter(({ through }) => through).length, owner === hub ? 0 : 1);
  const delays: number[] = [];
  await taskCache.with(id, async (task) => {
    while (delays.length < APPROVALS) {
      const ask = (await signalled([task.changed], () => openAsks(task.state)[0]))?.id ?? "";
      await Bun.sleep(THINKING_MS);
      const start = performance.now();
      const request = await phone.device.request(id, { kind: "decide", ask, verdict: "once" });
      strictEqual(await signalled([task.changed], () => task.state.answers.get(request)), "taken");
      delays.push(performance.now() - start);
    }
  });
  return median(delays);
}

/** Either way, the approval crosses the slow path twice in each direction. */
export async function forwarded(): Promise<Figures> {
  const over = async (isForwarded: boolean) => {
    await using w = await world();
    const [hub, port] = [w.device("hub"), freePort()];
    using near = await slowPath(port);
    using far = await slowPath(near.port);
    const route = ["--listen", `127.0.0.1:${port}`, "--url", (isForwarded ? near : far).url];
    return await approvalMs(w, hub, isForwarded ? w.device("laptop") : hub, route);
  };
  const [direct, through] = [await over(false), await over(true)];
  return {
    "Approval and its answer, direct, ms": direct,
    "Approval and its answer, forwarded, ms": through,
    "Added by forwarding, ms": through - direct,
  };
}
