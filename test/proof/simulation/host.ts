/** The Host and Mover ports over a simulated disk: four tools, a model that calls them at random, and files that move. */
import * as z from "zod/mini";
import type { Host, Model, Mover, Plan, Tool, Toolbox } from "../../../src/agent/ports";
import { discardedOn } from "../../../src/task/lease";
import { Masker } from "../../../src/task/policy/secrets";
import type { Artifact, Environment } from "../../../src/task/records";
import type { Link } from "../../../sync/link";
import { Refusal } from "../../../sync/refusal";
import { type Files, PLANTED } from "./disk";
import type { Machine } from "./machine";
import type { Process } from "./process";

export const WORKSPACE = "/project";
const ASK_MS = 20_000;
const CALLS = ["bash", "bash", "bash", "publish", "write", "write", "read", "ask_user", "delegate", "delegate"];
const SCOPES = [["run"], ["run"], ["edit"], ["read"]];
const Arguments = z.object({ name: z.string() });

const hash = (text: string) => Bun.CryptoHasher.hash("sha256", text, "hex");
const hashOf = (files: Files) => hash(JSON.stringify(Object.entries(files).sort()));

export function hostOf(machine: Machine, process: Process): Host {
  const { disk, world } = machine;
  const { chance, witness } = world;
  const mishap = (what: string) => {
    if (world.isStormy && chance.oneIn(15)) throw new Refusal(`${PLANTED} ${what}`);
  };
  const version = (path: string) => ({ path, hash: disk.files[path] ? hash(path) : null });

  /** `path` is the file that the effect leaves. A command leaves a new one each time that it runs. */
  function effect(call: string | undefined, plan: Omit<Plan, "execute">, mostMs: number, path?: string): Plan {
    const execute: Plan["execute"] = async ({ signal, output, widen }) => {
      const run = witness.begin(machine, plan, call);
      if (world.isStormy && chance.oneIn(12)) process.fuse = 1 + chance.below(4);
      await process.work(mostMs, signal);
      if (plan.need.command && !signal.aborted && chance.oneIn(world.follows ? 4 : 12)) {
        const aborted = new Promise<false>((resolve) => signal.addEventListener("abort", () => resolve(false)));
        if (await Promise.race([widen?.(["network:example.com"]), aborted])) witness.reachOut(run);
      }
      if (!signal.aborted)
        await process.write(() => {
          run.landed = true;
          if (plan.check !== "repeat") disk.files[path ?? run.intent] = run.intent;
        });
      await output("working\n");
      // Some commands outlast a lease.
      if (plan.need.command && world.follows && world.isStormy && chance.oneIn(4)) await process.wait(40_000, signal);
      else await process.work(mostMs, signal);
      witness.end(machine, run);
      return { ok: run.landed && !(signal.aborted && chance.oneIn(2)) };
    };
    return { ...plan, execute };
  }

  const tool = (name: string, plan: (name: string, call: string) => Plan): Tool<z.infer<typeof Arguments>> => ({
    name,
    description: name,
    schema: Arguments,
    parallel: name === "read",
    plan: (args, _, call) => process.work(8).then(() => plan(args.name, call.id)),
  });
  const need = (boundary: "run" | "edit" | "read"): Plan["need"] => {
    return { boundaries: [boundary], cautions: [], command: boundary === "run" };
  };
  const command = (text: string, call?: string) => {
    const inputs = [{ path: "script", hash: hash(disk.files.script ?? "") }];
    return effect(call, { need: need("run"), action: { kind: "command", text }, inputs }, 2000);
  };
  const tools = [
    tool("bash", command),
    tool("publish", (text, call) => {
      const online: Plan["need"] = { ...need("run"), boundaries: ["network", "run"] };
      return effect(call, { need: online, action: { kind: "command", text }, inputs: [] }, 2000);
    }),
    tool("write", (path, call) => {
      const [before, after] = [version(path), { path, hash: hash(path) }];
      // As in the real tool, writing what the file already holds does nothing.
      const check = before.hash === after.hash ? "repeat" : { before, after };
      const action = { kind: "edit", text: path, target: path } as const;
      return effect(call, { need: need("edit"), action, inputs: [before], check }, 20, path);
    }),
    tool("read", (text, call) =>
      effect(call, { need: need("read"), action: { kind: "command", text }, inputs: [], check: "repeat" }, 20),
    ),
  ].filter(({ name }) => (name !== "bash" && name !== "publish") || !machine.isPhone);

  const model: Model = {
    name: "scripted/model",
    async reply({ system, messages }, { signal, onText }) {
      onText("Thinking");
      await process.work(1000, signal);
      signal.throwIfAborted();
      mishap("The model is down.");
      const turn = messages.filter(({ role }) => role === "assistant").length;
      const child = /You are sub-agent (\S+)\./.exec(system)?.[1] ?? "";
      const goesOn = world.isStormy && !child ? !chance.oneIn(15) : chance.oneIn(2);
      const names = Array.from({ length: goesOn ? chance.pick([1, 1, 1, 2, 3]) : 0 }, () => chance.pick(CALLS));
      const calls = names.map((name, index) => {
        const id = `${name}-${child}${turn}-${index}`;
        return {
          id,
          name,
          arguments: JSON.stringify({ name: id, question: id, prompt: id, scope: chance.pick(SCOPES) }),
        };
      });
      return { text: "Thinking", calls, end: "finished" };
    },
  };
  const environment: Environment = {
    ...{ workspace: WORKSPACE, system: "simulated", account: "ann", sandbox: "simulated", model: model.name },
    tools: tools.map(({ name }) => ({ name, provider: "baton" })),
  };
  const toolbox: Toolbox = {
    tools,
    ...(machine.isPhone && { elsewhere: (_, text) => ({ kind: "elsewhere", text }) }),
    model: async () => model,
    environment: async () => environment,
    instructions: async () => [],
    typed: (words) => command(words.join(" ")),
    version: async (path) => version(path),
    quiet: () => process.work(30),
  };

  async function fetchPack({ hash }: Artifact, owner: Link): Promise<void> {
    const { value } = await owner.call("pack", { value: hash });
    await process.work(500);
    await process.write(() => disk.packs.set(hash, z.record(z.string(), z.string()).parse(value)));
  }
  async function unpack({ hash }: Artifact): Promise<void> {
    const files = disk.packs.get(hash);
    if (!files) throw new Error("the files to apply were never fetched");
    // In two writes, so that a crash can leave the folder half made.
    const some = Object.entries(files).filter((_, index) => index % 2 === 0);
    await process.write(() => Object.assign(disk.files, Object.fromEntries(some)));
    await process.work(200);
    await process.write(() => Object.assign(disk, { files: { ...files } }));
  }
  const mover: Mover = {
    async pack() {
      await process.work(200);
      mishap("A file cannot be read.");
      const files = { ...disk.files };
      await process.write(() => disk.packs.set(hashOf(files), files));
      return { manifest: { name: "manifest", hash: hashOf(files), size: 1 }, leftBehind: [] };
    },
    async stage(_, manifest, owner) {
      await fetchPack(manifest, owner);
      return world.isStormy && chance.oneIn(12)
        ? { conflicts: [{ path: "script", versions: "0" }] }
        : { workspace: WORKSPACE };
    },
    apply: (_, manifest) => unpack(manifest).then(() => ({ kept: [] })),
    mirror: (_, manifest, owner) => fetchPack(manifest, owner),
    hasFolder: () => true,
    async restore(state, manifest) {
      const discarded = discardedOn(state, machine.key);
      const kept = Object.entries(disk.files).filter(([, intent]) => !discarded.includes(intent));
      if (manifest) await unpack(manifest);
      else if (discarded.length > 0)
        await process.write(() => Object.assign(disk, { files: Object.fromEntries(kept) }));
      return { workspace: WORKSPACE };
    },
  };

  return {
    masker: new Masker(),
    ...(!machine.isPhone && { uptime: () => process.uptime() }),
    askMs: () => ASK_MS,
    toolbox: () => process.work(20).then(() => toolbox),
    mover: async () => mover,
    preview: () => process.work(20).then(() => environment),
    offers: async () => true,
    attach: () => Promise.reject(new Error("the simulated user attaches nothing")),
    erase: async () => {},
  };
}
