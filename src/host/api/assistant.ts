/** Opens the assistant to this computer's terminals and to paired devices. Its code loads on first use. */

import * as z from "zod/mini";
import { memoize } from "../../../sync/memoize";
import type { Mesh } from "../../../sync/mesh";
import type { Speaker } from "../../agent/assistant/actions";
import { type Device, NewTask } from "../../agent/device/device";
import { AssistantMessage, LongPoll } from "../../task/messages/assistant";
import type { Computer } from "../computer/computer";
import { startTask } from "../computer/start-task";
import { offeredFolders } from "../net/folders";
import type { Variables } from "../os/variables";
import type { Asker } from "../schedules";
import { method, ShellVariables } from "./method";
import { askerOver, type SchedulesApi } from "./schedules";
import { storeUploads } from "./uploads";

/** What a terminal has set for its new tasks. Only what tightens is taken. */
const Limits = z.pick(NewTask, { safe: true, readOnly: true, plan: true, forbid: true });

const FromTerminal = z.extend(AssistantMessage, {
  folder: z.string(),
  variables: ShellVariables,
  limits: z.optional(Limits),
});

export type AssistantApi = ReturnType<typeof assistantApiOf>;

export function assistantApiOf(
  device: Device,
  computer: Computer,
  daemonVariables: Variables,
  schedulesApi: SchedulesApi,
) {
  const assistant = memoize(async () => {
    const { Assistant } = await import("../../agent/assistant");
    return new Assistant(device, computer.transcript, computer.masker);
  });

  /** As with a task that the assistant starts, the terminal's limits apply, and baton's own agent does the work. */
  function schedulesOf(asker: Asker, variables: Variables, { safe, readOnly, forbid }: z.infer<typeof Limits>) {
    const schedules = schedulesApi.of(asker);
    const propose: typeof schedules.propose = async (request, ...rest) => {
      const { name: model } = await computer.model(undefined, variables);
      return schedules.propose({ ...request, safe, forbid, readOnly: request.readOnly || readOnly, model }, ...rest);
    };
    return { ...schedules, propose };
  }

  const speakerOf = (asker: Asker, variables: Variables, limits: z.infer<typeof Limits> = {}): Speaker => ({
    key: asker.key,
    schedules: schedulesOf(asker, variables, limits),
    model: () => computer.model(undefined, variables),
    offered: () => offeredFolders(device.platform.store),
    async launch(spec, screen) {
      // Naming the model keeps the task with baton's own agent, whatever agent the config prefers.
      const { name: model } = await computer.model(undefined, variables);
      const readOnly = spec.readOnly || limits.readOnly;
      const attach = (task: string) => storeUploads(device.platform.blobs, task, screen && [screen]);
      return startTask(
        device,
        computer,
        { ...spec, ...limits, readOnly, model },
        { variables, attach, relayedFor: asker.key },
      );
    },
  });

  return {
    assistant,
    speakerOf,
    api: {
      assistant: method(FromTerminal, async ({ folder, variables, limits, ...saying }, session) =>
        (await assistant()).say(
          { ...speakerOf(schedulesApi.askerAt(session, variables), variables, limits), folder },
          saying,
        ),
      ),
      talk: method(LongPoll, async ({ after }) => (await assistant()).talk(device.key, after)),
    },
    serve(mesh: Mesh): void {
      mesh.handle("assistant", AssistantMessage, async (link, saying) => ({
        value: await (await assistant()).say(speakerOf(askerOver(link), daemonVariables), saying),
      }));
      mesh.handle("talk", LongPoll, async ({ peer }, { after }) => ({
        value: await (await assistant()).talk(peer.key, after),
      }));
    },
  };
}
