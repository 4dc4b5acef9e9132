/** A standby's side: it keeps the copies that other devices send it. */
import * as z from "zod/mini";
import type { Mesh } from "../../../sync/mesh";
import { Count, Hash, TaskId } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import { Artifact } from "../../task/records";
import type { StandbyCopy } from "../../task/view/takeover";
import { waitFor } from "../device/await-owner";
import type { Device } from "../device/device";
import { isErasing } from "../device/erasure";
import type { Host } from "../ports";

/** How long the standby waits for the records that a copy follows. */
const RECORDS_MS = 30_000;

const Stored = z.object({
  manifest: Artifact,
  term: Hash,
  step: z.nullable(Hash),
  reverts: z.optional(Count),
  leftBehind: z.optional(z.array(z.string())),
  at: Count,
});
const Mirroring = z.extend(z.omit(Stored, { at: true }), { task: TaskId, head: Hash });

export const forgetCopy = ({ platform }: Pick<Device, "platform">, task: string): Promise<void> =>
  platform.store.set(`copy ${task}`, "");

export async function copyOf({ platform }: Pick<Device, "platform">, task: string): Promise<StandbyCopy | undefined> {
  const json = await platform.store.get(`copy ${task}`);
  return json ? Stored.parse(JSON.parse(json)) : undefined;
}

export function serveStandby(
  mesh: Mesh,
  device: Pick<Device, "key" | "platform" | "roster" | "taskCache" | "presenceChanged">,
  host: Pick<Host, "mover" | "handoffChecks">,
): void {
  const { taskCache, platform, roster } = device;
  mesh.handle("mirror", Mirroring, (link, { task: id, head, ...copy }) =>
    taskCache.with(id, async (task) => {
      const at = Math.round(platform.clock.now());
      const { key, name } = link.peer;
      if (!roster.may(key, "steer")) throw new Refusal(`${name} may only view on ${roster.self.name}.`);
      (await host.handoffChecks?.())?.admit(name);
      // An erasure that came after the copy would take it away, with the owner believing that it is here.
      const hasHead = () =>
        task.exists && !isErasing(task.state, device.key)
          ? task.replica.lanes.get(key)?.findLast(({ hash }) => hash === head)
          : undefined;
      const isNamed = () => task.state.standby === device.key && task.state.term.owner === key;
      if (!(await waitFor(device, task, hasHead, RECORDS_MS)) || !isNamed())
        throw new Refusal(`${roster.self.name} is not that task's standby.`);
      await (await host.mover()).mirror(task.state, copy.manifest, link);
      if (isNamed()) await platform.store.set(`copy ${id}`, JSON.stringify({ ...copy, at } satisfies StandbyCopy));
      return undefined;
    }),
  );
}
