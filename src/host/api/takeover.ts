/** The control methods for takeovers, the standby, and frozen tasks. */
import * as z from "zod/mini";
import { putBlob } from "../../../sync/blobs";
import { Hash } from "../../../sync/record";
import { staysOn } from "../../agent/transfer/lineage";
import { isReachable } from "../../task/view/status-lines";
import { viewOf } from "../../task/view/view";
import { account, realFolder } from "../computer/computer";
import { requirePerson } from "../desktop/guard";
import type { Daemon } from ".";
import { method } from "./method";

const OfTask = z.object({ task: z.string() });
const Variables = z.record(z.string(), z.string());

export function takeoverApi({ device, computer, supervisor }: Daemon) {
  const { taskCache, roster, platform } = device;
  const takeover = () => import("../../agent/handoff/takeover");
  return {
    planTakeover: method(OfTask, (params) =>
      taskCache.with(device.find(params.task), async (task) => (await takeover()).planTakeover(device, computer, task)),
    ),
    takeover: method(z.extend(OfTask, { head: Hash }), (params, session) =>
      taskCache.with(device.find(params.task), async (task) => {
        requirePerson(session);
        await (await takeover()).takeOver(device, computer, task, params.head);
        return viewOf(task.state, device.presence(), platform.clock.now());
      }),
    ),
    /** With a `device`, chooses it, or with null none. */
    standby: method(z.object({ device: z.optional(z.nullable(z.string())) }), async ({ device: name }) => {
      const { standby } = supervisor;
      await (name === undefined ? standby.loaded : supervisor.chooseStandby(name === null ? null : roster.find(name)));
      const key = standby.chosen;
      const reachable = !!key && isReachable(device.presence(), key);
      return { standby: key ? roster.name(key) : null, reachable, copies: standby.copies() };
    }),
    /** `here` is the folder to use if the task was never on this device. */
    continue: method(
      z.extend(OfTask, { dir: z.optional(z.string()), here: z.string(), variables: Variables }),
      ({ task, dir, here, variables }) =>
        taskCache.with(device.find(task), async ({ state }) => {
          const spec = (await takeover()).successorOf(state);
          const folder = realFolder(dir ?? staysOn(state, device.key)[0]?.workspace ?? here);
          computer.prepare(variables, folder);
          const model = (await computer.model(undefined, variables)).name;
          const id = await device.start({ ...spec, folder, model, user: account() }, async (next) => {
            computer.launches.set(next, { variables });
            for (const { hash } of spec.attachments ?? []) {
              const bytes = await platform.blobs.read(state.id, hash);
              if (bytes) await putBlob(platform.blobs, next, bytes);
            }
          });
          return { id, folder, language: state.language };
        }),
    ),
  };
}
