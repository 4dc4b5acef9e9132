/** The control methods that show a task's changes to files, take them back, and bring back what baton replaced. */
import { existsSync } from "node:fs";
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import { awaitOwner, reachOwner } from "../../agent/device/await-owner";
import type { Device } from "../../agent/device/device";
import { answerHere, askFiles, filesHere, reachesOwner } from "../../agent/device/file-calls";
import type { Task } from "../../agent/device/loaded-task";
import { pastFoldersOn } from "../../agent/transfer/lineage";
import { shortId } from "../../task/commands";
import { DiffScope } from "../../task/messages/files";
import { holds } from "../../task/ownership";
import { isWithin } from "../../task/policy/paths";
import { Language, Revert, Reverted } from "../../task/records";
import { isAtRest, type TaskState } from "../../task/state";
import { turnsOf } from "../../task/turns";
import { authorLine, previewLines } from "../../task/view/revert";
import type { Home } from "../home/home";
import { realPathOf } from "../os/fs";
import { method, OfTask } from "./method";

const InLanguage = z.extend(OfTask, { language: z._default(Language, "en") });
/** `folder` is one that the task had on this device, if not its latest. */
const Reverting = z.extend(InLanguage, { revert: Revert, folder: z.optional(z.string()) });

export function changesApi(home: Home, device: Device) {
  const { key, roster, taskCache } = device;
  const history = async () => (await import("../history/history")).historyOf(home);
  const withTask = <T>(prefix: string, use: (task: Task) => Promise<T>) =>
    taskCache.with(device.find(prefix), async (task) => {
      // A daemon that this very command started has yet to find its peers.
      if (task.state.term.owner !== key) await reachOwner(device, task);
      return use(task);
    });
  const placeOf = (state: TaskState, local: string | undefined) => ({
    workspace: local ?? state.term.environment?.body?.workspace ?? null,
    movedTo: local && state.term.owner !== key ? roster.name(state.term.owner) : undefined,
  });

  /**
   * The folder here that a revert changes with no record, if it is one that the task has left. Otherwise the task's
   * owner carries it out, and the agent is told.
   */
  function leftFolder(state: TaskState, { revert, folder }: z.infer<typeof Reverting>): string | undefined {
    if (!isAtRest(state) && !folder)
      throw new Refusal(`That task is still running. Stop it first: baton stop ${shortId(state.id)}`);
    const local =
      folder ?? (revert.turn || revert.entry || revert.apply ? undefined : pastFoldersOn(state, key)[0]?.workspace);
    const isCurrent = holds(state, key) && (!local || local === state.term.environment?.body?.workspace);
    const changed = local ?? (isCurrent ? state.term.environment?.body?.workspace : undefined);
    if (changed && revert.files && !revert.entry && !state.root.body?.worktree && !existsSync(changed))
      throw new Refusal(`The task's folder, ${changed}, is gone.`);
    if (!isCurrent && !local && !reachesOwner(device, state) && !state.frozen)
      throw new Refusal(`That task is on ${roster.name(state.term.owner)}, which is out of reach.`, "unreachable");
    return isCurrent && isAtRest(state) ? undefined : local;
  }

  return {
    diff: method(z.extend(InLanguage, DiffScope.shape), (params) =>
      withTask(params.task, async ({ state }) => ({
        ...placeOf(state, reachesOwner(device, state) ? undefined : pastFoldersOn(state, key)[0]?.workspace),
        files: await askFiles(device, state, "diff", { ...params, task: state.id }),
      })),
    ),
    turns: method(OfTask, ({ task }) => taskCache.with(device.find(task), ({ state }) => turnsOf(state))),
    /** `saw` binds the revert that follows to the steps that this has seen. */
    previewRevert: method(Reverting, (params) =>
      withTask(params.task, async ({ state }) => {
        const { revert, language } = params;
        const [workspace, saw] = [leftFolder(state, params), state.steps.at(-1)?.id ?? null];
        const asked = { task: state.id, revert, language };
        const preview = await (workspace
          ? answerHere(device, state, ["preview-revert", asked], { workspace })
          : askFiles(device, state, "preview-revert", asked));
        return {
          ...placeOf(state, workspace),
          ...preview,
          saw,
          isHere: !!workspace || holds(state, key),
          lines: previewLines(state, revert, preview, language),
        };
      }),
    ),
    revert: method(z.extend(Reverting, { saw: z.optional(z.nullable(z.string())) }), (params) =>
      withTask(params.task, async (task): Promise<Reverted & ReturnType<typeof placeOf>> => {
        const { revert, language, saw } = params;
        const workspace = leftFolder(task.state, params);
        const place = placeOf(task.state, workspace);
        if (workspace) {
          const [{ revertIn }, { newId }] = await Promise.all([
            import("../../agent/history/target"),
            import("../history/watch/recorder"),
          ]);
          const files = await filesHere(device, task.state, workspace);
          return {
            ...place,
            ...(await revertIn(task.state, files, revert, { id: newId(), at: Date.now(), language })),
          };
        }
        const request = await device.request(task.id, { kind: "revert", revert, saw });
        const isConfirmed = await awaitOwner(device, task, request);
        const body = task.state.reverts.find(({ ctl }) => ctl.request === request)?.body;
        if (isConfirmed && body) return { ...place, ...Reverted.parse(body) };
        throw new Refusal(
          `${roster.name(task.state.term.owner)} stopped answering. It does this when it is back, unless the task has gone on.`,
        );
      }),
    ),
    /** What baton has replaced or deleted in this folder, the ones around it and the ones inside it, latest first. */
    replacedIn: method(z.object({ folder: z.string() }), async (params) => {
      const folder = realPathOf(params.folder);
      const [all, { replacedBy }] = await Promise.all([history(), import("../../agent/history/answers")]);
      const overlaps = (other: string | undefined) => !!other && (isWithin(other, folder) || isWithin(folder, other));
      const lately = device
        .list()
        .filter((task) => overlaps(task.workspace ?? task.folder) && existsSync(home.task(task.id)));
      for (const { id } of lately) await taskCache.with(id, ({ state }) => device.host?.files?.(state));
      const rows = [];
      for (const workspace of new Set(
        [...all.log.scopes(), ...all.log.indexed()].map((scope) => scope.folder).filter(overlaps),
      )) {
        await all.folder(workspace).settle();
        for (const entry of all.log.entriesIn(workspace)) {
          const replaced = replacedBy(entry, entry.task);
          if (replaced) rows.push({ ...replaced, workspace });
        }
      }
      return describe(rows.reverse().sort((a, b) => b.at - a.at));
    }),
    replacedBy: method(InLanguage, ({ task, language }) =>
      withTask(task, async ({ state }) => {
        const rows = await askFiles(device, state, "replaced", { task: state.id, language });
        return rows.map((row) => ({ ...row, by: authorLine(row, state, language) }));
      }),
    ),
    findEntry: method(z.object({ entry: z.string() }), async ({ entry }) => {
      const [found, ...others] = entry ? (await history()).log.find(entry) : [];
      if (others.length > 0) throw new Refusal(`"${entry}" could mean more than one entry. Give more of its id.`);
      if (!found)
        throw new Refusal(`There is no entry "${entry}" on this device. See the list with: baton restore`, "unknown");
      return found;
    }),
  };

  function describe<R extends Parameters<typeof authorLine>[0]>(rows: R[]) {
    return Promise.all(
      rows.map((row) => taskCache.with(row.task, ({ state }) => ({ ...row, by: authorLine(row, state, "en") }))),
    );
  }
}
