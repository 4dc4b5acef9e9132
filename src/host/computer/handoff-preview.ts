/** Finds out what a handoff would change. The owner looks at the task's files, and asks the target about itself. */
import * as z from "zod/mini";
import type { Link } from "../../../sync/link";
import type { Mesh } from "../../../sync/mesh";
import { TaskId } from "../../../sync/record";
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device/device";
import { examineTarget } from "../../agent/handoff/handoff";
import { type HandoffPreview, PreviewQuery, TargetPreview } from "../../task/messages/handoff-preview";
import { holds } from "../../task/ownership";
import { Language } from "../../task/records";
import { isCommand } from "../../task/state";
import { listed } from "../../task/view/environment-change";
import { WORDING } from "../../task/wording";
import { historyFor } from "../history/task-files";
import type { Home } from "../home/home";
import type { Variables } from "../os/variables";
import { registryGrants } from "../tools/network";
import { filtersLacked } from "../transfer/repository/attributes";
import { previewFiles } from "../transfer/send/preview";
import { wishesOf } from "../transfer/wishes";
import type { Computer } from "./computer";
import { missingPrograms } from "./handoff-checks";

const Names = z.array(z.string().check(z.maxLength(256))).check(z.maxLength(1000));

/** What the task would need of the target. */
const Needs = z.object({
  task: TaskId,
  language: Language,
  model: z.optional(z.string()),
  programs: Names,
  filters: Names,
});
type Needs = z.infer<typeof Needs>;

export class HandoffPreviews {
  /** `variables` are the daemon's. */
  constructor(
    private readonly device: Device,
    private readonly computer: Computer,
    private readonly home: Home,
    private readonly variables: Variables,
  ) {}

  serve(mesh: Mesh): void {
    const asOwner = async ({ peer }: Link, query: PreviewQuery) => {
      if (!this.device.taskCache.shares(query.task, peer.key)) throw this.notHere();
      return { value: await this.asOwner(query) };
    };
    mesh.handle("handoff-preview", PreviewQuery, asOwner, "steer");
    mesh.handle(
      "target-preview",
      Needs,
      async (link, needs) => ({ value: await this.asTarget(link, needs) }),
      "execute",
    );
  }

  asOwner({ task, to, include = [], exclude, model }: PreviewQuery): Promise<HandoffPreview> {
    const { device, home, computer } = this;
    const mesh = device.network?.mesh;
    return device.taskCache.with(task, async ({ state }) => {
      const { language, root, term } = state;
      const workspace = term.environment?.body?.workspace;
      if (!holds(state, device.key)) throw this.notHere();
      if (root.ctl.private || isCommand(state)) throw new Refusal(WORDING[language].refused.unmovable);
      if (!workspace) throw new Refusal("The task has no folder yet. Hand it off once it has started.");
      const isToPhone = device.roster.introduced[to]?.kind === "phone";
      const wishes = wishesOf(home, device, state, workspace, to);
      wishes.include &&= [...wishes.include, ...include];
      const [{ setup: command, filters, ...files }] = await Promise.all([
        previewFiles(await historyFor(home, task, workspace), workspace, wishes, exclude),
        isToPhone || mesh?.reach([to]),
      ]);
      if (isToPhone) return { ...files, secrets: [] };
      const variables = computer.launchOf(state)?.variables ?? this.variables;
      const context = { task, workspace, home, variables, masker: computer.masker };
      const setup = command === undefined ? undefined : { command, needs: await registryGrants(context, command) };
      const programs = (await computer.handoffChecks()).programs(state);
      const value: Needs = { task, language, model, programs, filters };
      const answer = await mesh?.linkTo(to)?.call("target-preview", { value });
      return { ...files, setup, target: answer ? TargetPreview.parse(answer.value) : null };
    });
  }

  private notHere(): Refusal {
    return new Refusal(`${this.device.self.card.name} does not run that task.`);
  }

  private async asTarget({ peer }: Link, { task, language, model, programs, filters }: Needs): Promise<TargetPreview> {
    const { device, computer } = this;
    const hasTask = device.taskCache.summaries.get(task)?.owner === peer.key;
    // A worker may not direct this computer, so it has no model tried and no server started here.
    const isPartial = !hasTask || !device.roster.may(peer.key, "steer");
    const examine = async () => {
      (await computer.handoffChecks()).admit(peer.name);
      if (!isPartial)
        return device.taskCache.with(task, ({ state }) => examineTarget(computer, state, { model, programs }));
      const missing = missingPrograms(programs, this.variables);
      const notes = missing.length > 0 ? [WORDING[language].move.unfit.programs(listed(missing))] : [];
      return { environment: await computer.bareEnvironment(task), notes };
    };
    const [{ environment, notes }, lacked] = await Promise.all([
      examine().catch((error) => ({ environment: undefined, notes: [messageOf(error)] })),
      filtersLacked(this.home, filters),
    ]);
    return { environment, isPartial, objections: notes.map((note) => computer.masker.text(note)), filters: lacked };
  }
}
