/** The mover between two homes, with its calls made directly, so that a test can act between its moves. */
import { expect } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Device } from "../../src/agent/device/device";
import { tracker } from "../../src/host/history/tracker";
import { homeOf } from "../../src/host/home/home";
import { createMover, serveFiles } from "../../src/host/transfer/mover";
import type { TaskState } from "../../src/task/state";
import type { Link, Payload } from "../../sync/link";
import type { Mesh } from "../../sync/mesh";
import { diffIn, position, revertIn } from "./files";
import { type folders, sh } from "./tree";

// As for the git that the tests run themselves.
process.env.GIT_CONFIG_NOSYSTEM = "1";

export const ID = "0123456789abcdef";
export const GIT_STATE =
  "git status --porcelain=v2 --branch; git log --format=%H; git diff --cached; git fsck --no-dangling";
export const read = (root: string, path: string) => readFileSync(join(root, path), "utf8");

/** `folder` is what `folders()` gave the test file. */
export const tasksIn =
  (folder: ReturnType<typeof folders>) =>
  (files: Record<string, string>, setUp = "") =>
    task(folder, files, setUp);

function task(folder: ReturnType<typeof folders>, files: Record<string, string>, setUp = "") {
  const origin = folder(files);
  sh(origin, setUp);
  const termOf = (owner: string, workspace: string) =>
    ({ owner, opened: { hash: crypto.randomUUID() }, environment: { body: { workspace } } }) as TaskState["term"];
  const term = termOf("laptop", origin);
  const state = { id: ID, term, terms: [term], handoffs: [], steps: [], abandoned: [] } as unknown as TaskState;

  const trust = { maySteer: true };
  const wire = { bytes: 0, cutAt: Infinity, calls: [] as string[] };

  function side(key: string) {
    const home = homeOf({ BATON_HOME: folder(), HOME: folder() });
    const taskCache = {
      summaries: new Map([[ID, { id: ID }]]),
      with: async (_: string, use: (task: object) => unknown) => use({ state, exists: true }),
    };
    const device = {
      key,
      taskCache,
      self: { card: { name: key } },
      roster: { introduced: {}, may: () => trust.maySteer },
      stream() {},
    } as unknown as Device;
    const handlers = new Map<string, (link: object, value: unknown) => Promise<Payload>>();
    const handle: Mesh["handle"] = (topic, schema, handler) =>
      handlers.set(
        topic,
        async (link, value) => (await handler(link as Link, schema.parse(value), new Uint8Array())) ?? {},
      );
    serveFiles({ handle }, home, device);
    const linkFrom = (caller: string) => {
      const back = { peer: { key: caller } };
      const link = {
        peer: { name: key },
        isOpen: true,
        async call(topic: string, { value }: Payload) {
          link.isOpen &&= wire.bytes < wire.cutAt;
          if (!link.isOpen) throw new Error("cut");
          if (topic !== "ping") wire.calls.push(topic);
          const answer = await handlers.get(topic)?.(back, value);
          wire.bytes += answer?.bytes?.length ?? 0;
          return { value: answer?.value, bytes: answer?.bytes ?? new Uint8Array() };
        },
      };
      return link as unknown as Link;
    };
    return { key, home, device, linkFrom, mover: createMover(home, device) };
  }
  const [laptop, desk] = [side("laptop"), side("desk")];
  const here = () => (state.term.owner === "laptop" ? laptop : desk);
  const workspace = () => state.term.environment?.body?.workspace ?? "";

  async function offer(body: { dir?: string; conflicts?: string; exclude?: string[]; include?: string[] } = {}) {
    const [from, to] = here() === laptop ? [laptop, desk] : [desk, laptop];
    const request = { ctl: { term: state.term.opened.hash, to: to.key }, body };
    state.handoff = { phase: "quieting", request } as TaskState["handoff"];
    const packed = await from.mover.pack(state);
    const record = { hash: crypto.randomUUID(), ctl: { to: to.key }, body: packed };
    const handoff = { phase: "offered", request, offer: record } as TaskState["handoffs"][number];
    state.handoff = handoff;
    state.handoffs.push(handoff);
    return {
      ...packed,
      async stage(caller = to.key) {
        const staged = await to.mover.stage(state, packed.manifest, from.linkFrom(caller));
        return "conflicts" in staged ? { ...staged, conflicts: staged.conflicts.map(({ path }) => path) } : staged;
      },
      async apply(staged: { workspace: string } | { conflicts: string[] }, kept: string[] = []) {
        if ("conflicts" in staged) throw new Error(`conflicts: ${JSON.stringify(staged.conflicts)}`);
        for (const _ of ["once", "again, as after a crash"])
          expect({ ...(await to.mover.apply(state, packed.manifest, staged.workspace)), changes: 0 }).toEqual({
            kept,
            changes: 0,
          });
        handoff.phase = "claimed";
        state.handoff = undefined;
        state.term = termOf(to.key, staged.workspace);
        state.terms.push(state.term);
        return staged.workspace;
      },
    };
  }
  return {
    origin,
    laptop,
    desk,
    state,
    wire,
    trust,
    offer,
    workspace,
    /** Moves the task, and returns what the user is told too. */
    async arrive(body?: Parameters<typeof offer>[0]) {
      const { stage, apply, leftBehind } = await offer(body);
      const staged = await stage();
      return { there: await apply(staged), notes: ("notes" in staged && staged.notes?.join("\n")) || "", leftBehind };
    },
    /** As a takeover from the standby's copy. */
    async rescue(include?: string[]) {
      const standbyNaming = { ctl: { device: desk.key }, body: { include } };
      Object.assign(state, { standby: desk.key, standbyNaming });
      const { workspace: there, notes = [] } = await desk.mover.restore(state, await this.mirror());
      state.term = termOf(desk.key, there);
      state.terms.push(state.term);
      Object.assign(state, { standby: undefined, standbyNaming: undefined });
      return { there, notes: notes.join("\n") };
    },
    /** Returns how many bytes travel while `work` runs. */
    async cost(work: () => Promise<unknown>) {
      wire.bytes = 0;
      await work();
      return wire.bytes;
    },
    async mirror() {
      const [from, to] = here() === laptop ? [laptop, desk] : [desk, laptop];
      const { manifest } = await from.mover.pack(state);
      await to.mover.mirror(state, manifest, from.linkFrom(to.key));
      return manifest;
    },
    /** As if the task's present owner were a phone that holds only these files. */
    async mirrorFromPhone(...held: string[]) {
      const { manifest } = await desk.mover.pack(state);
      const link = desk.linkFrom(laptop.key);
      const hashes = held.map((path) => Bun.CryptoHasher.hash("sha256", read(workspace(), path), "hex"));
      const call: Link["call"] = async (topic, parcel) =>
        topic === "held" ? { value: hashes, bytes: new Uint8Array() } : link.call(topic, parcel);
      await laptop.mover.mirror(state, manifest, { peer: { name: "phone", kind: "phone" }, call } as Link);
      return manifest;
    },
    async move(body?: Parameters<typeof offer>[0]) {
      const { stage, apply } = await offer(body);
      return apply(await stage());
    },
    step: (script: string) =>
      tracker({ home: here().home, task: ID, workspace: workspace(), position }).around(async () =>
        sh(workspace(), script),
      ),
    undo: (revert = {}) => revertIn(here().home, ID, workspace(), revert),
    diff: async () => (await diffIn(here().home, ID, workspace())).map(({ path }) => path),
  };
}
