/** The control methods for the screen before a handoff, takeovers, the standby, and frozen tasks. */

import * as z from "zod/mini";
import { copyBlobs } from "../../../sync/blobs";
import { Hash } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import { StandbyTerms } from "../../agent/handoff/standby-send";
import { pastFoldersOn } from "../../agent/transfer/lineage";
import { isRelative } from "../../task/fold/apply-request";
import { PreviewQuery } from "../../task/messages/handoff-preview";
import { Boundary } from "../../task/records/values";
import { isReachable } from "../../task/view/status-lines";
import { viewOf } from "../../task/view/view";
import { WORDING } from "../../task/wording";
import { realFolder } from "../computer/computer";
import { startTask } from "../computer/start-task";
import type { ApiContext } from "./context";
import { method, OfTask, ShellVariables } from "./method";
import { requirePerson } from "./require-person";

const PlannedHandoff = z.extend(PreviewQuery, {
  ...OfTask.shape,
  dir: z.optional(z.string()),
  allow: z.optional(z.array(Boundary)),
});
const StandbyChoice = z.extend(StandbyTerms, { device: z.optional(z.nullable(z.string())) });

function added(old: StandbyTerms, more: StandbyTerms): StandbyTerms {
  const both = <T>(one?: T[], other?: T[]) => (one || other) && [...new Set([...(one ?? []), ...(other ?? [])])];
  const auto = (more.auto ?? old.auto) || undefined;
  return { auto, allow: both(old.allow, more.allow), include: both(old.include, more.include) };
}

export function takeoverApi(
  context: Pick<ApiContext, "device" | "computer" | "supervisor" | "sleepObstacle" | "previews">,
) {
  const { device, computer, supervisor } = context;
  const { taskCache, roster, platform } = device;
  const takeover = () => import("../../agent/handoff/takeover");
  return {
    previewHandoff: method(PlannedHandoff, (params) =>
      taskCache.with(device.find(params.task), async ({ id, state }) => {
        const [{ language, term }, query] = [state, { ...params, task: id }];
        const move = { ...params, name: roster.name(params.to) };
        if (term.owner === params.to) throw new Refusal(WORDING[language].refused.here);
        const preview = await (term.owner === device.key
          ? (await context.previews()).asOwner(query)
          : (await import("../../agent/handoff/preview")).askPreview(device, query));
        const { grantChoices, previewLines } = await import("../../task/view/handoff-preview");
        const [lines, choices] = [
          previewLines(state, move, preview, language),
          grantChoices(state, move, preview, language),
        ];
        return { task: id, from: roster.name(term.owner), to: move.name, language, lines, choices };
      }),
    ),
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
    /** With a `device`, chooses it, or with null none. If it is the standby already, the terms add to its own. */
    standby: method(StandbyChoice, async ({ device: name, ...terms }, session) => {
      const { standby } = supervisor;
      if (terms.auto || terms.allow || terms.include) requirePerson(session);
      if (terms.allow?.some(isRelative)) throw new Refusal(WORDING.en.refused.relative);
      await standby.load();
      const named = name ? roster.find(name) : null;
      if (name !== undefined)
        await supervisor.chooseStandby(named, added(named === standby.chosen ? standby.terms : {}, terms));
      const key = standby.chosen;
      const reachable = !!key && isReachable(device.presence(), key);
      const sleepObstacle = (await context.sleepObstacle()) ?? undefined;
      const copies = standby.copies().map((copy) => ({ ...copy, refusal: supervisor.leaseRefusal(copy.task) ?? null }));
      return { standby: key ? roster.name(key) : null, ...standby.terms, reachable, copies, sleepObstacle };
    }),
    /** `here` is the folder to use if the task was never on this device. `model` replaces the task's own. */
    continue: method(
      z.extend(OfTask, {
        dir: z.optional(z.string()),
        here: z.string(),
        model: z.optional(z.string()),
        variables: ShellVariables,
      }),
      ({ task, dir, here, model, variables }) =>
        taskCache.with(device.find(task), async ({ state }) => {
          const spec = (await takeover()).successorOf(state);
          const folder = realFolder(dir ?? pastFoldersOn(state, device.key)[0]?.workspace ?? here);
          const attach = async (next: string) => {
            await copyBlobs(platform.blobs, state.id, next, spec.attachments ?? []);
            return [];
          };
          const id = await startTask(
            device,
            computer,
            { ...spec, folder, ...(model && !spec.agent && { model, route: undefined }) },
            { variables, attach },
          ).catch((error) => {
            if (!(error instanceof Refusal && ["modelless", "unchosen"].includes(error.code)) || model) throw error;
            throw new Refusal(
              `${error.message}\nTo continue with a model of this device, add: --model NAME`,
              error.code,
            );
          });
          return { id, folder, language: state.language };
        }),
    ),
  };
}
