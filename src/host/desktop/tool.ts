/** The desktop tool. Until a task calls it, no driver starts and nothing native is loaded. */
import { messageOf, Refusal } from "../../../sync/refusal";
import { modelKeyNames } from "../../agent/models";
import type { Result, Tool } from "../../agent/ports";
import type { Need } from "../../task/boundary";
import { isInScope } from "../../task/delegation";
import { limitOn } from "../../task/policy/policy";
import { attachmentsOf, type Call, isScreenshot, lastReply, screenshotsOf, type TaskState } from "../../task/state";
import { readConfig } from "../home/config";
import type { ToolContext } from "../home/tool-context";
import { withoutSecrets } from "../shell/environment";
import { type DesktopAction, DesktopArguments, describeAction, isReadOnly, parseAction } from "./actions";
import { displayOf, drivenDisplays, lastInput, lockDisplay } from "./display";
import { drive } from "./driver-client";
import type { StepRequest } from "./step";

const NEED: Need = { boundaries: ["desktop"], cautions: [], command: false };

const DESCRIPTION = `Use the user's screen. screenshot (wait: seconds first); move, click (count), scroll (dy, dx: \
notches) at x, y; drag to to_x, to_y; key (keys: "ctrl+s"); type (text); windows; focus (window: id or title); launch \
(app, args). x, y are screenshot pixels. Take a screenshot to check the result.`;

/** Read from the records, so that coordinates mean the same after a restart. */
const hasSeenScreen = ({ fileReceipts, root, inputs }: TaskState): boolean =>
  fileReceipts.some((receipt) => receipt.ctl.tool === "desktop" && screenshotsOf(receipt).length > 0) ||
  [root, ...[...inputs.values()].flatMap(({ state, source }) => (state === "used" ? source : []))].some((source) =>
    attachmentsOf(source).some(isScreenshot),
  );

/** The rest of a reply was planned for a screen that a failed click, say, did not produce. */
function followsFailure(current: Call): boolean {
  const siblings = lastReply(current.run)?.calls ?? [];
  return siblings.some(
    (call) => call !== current && call.step?.tool === "desktop" && ["failed", "denied"].includes(call.step.outcome),
  );
}

export function desktopTool({ variables, workspace, home }: ToolContext): Tool<DesktopArguments> {
  const display = displayOf(variables) ?? "";
  let desktopState: StepRequest["desktopState"];
  /** When the display last had input, as this run's last step left it. */
  let leftAt = 0;

  async function perform(act: DesktopAction, state: TaskState, call: Call, signal: AbortSignal): Promise<Result> {
    drivenDisplays.add(displayOf(variables));
    // Another task may have moved the caret to another field, which neither the focus nor the pointer need show.
    if (desktopState && lastInput(display) !== leftAt) desktopState = "lost";
    const isScaled = hasSeenScreen(state);
    const isApproved = call.step?.intent?.ctl.warrant.by === "ask";
    const env = act.action === "launch" && withoutSecrets(variables, modelKeyNames(readConfig(home.config).providers));
    const launch = { cwd: workspace, env: { ...env, BATON_LAUNCHED: "1" } };
    const request = {
      act,
      desktopState: desktopState ?? (isScaled ? ("lost" as const) : undefined),
      isScaled,
      isApproved,
      launch,
    };
    const { ok, text, picture, ...report } = await drive(variables, "step", request, signal)
      .catch(async (error) => {
        // A driver that died in a drag has left its button down. If the display died too, so did the button.
        if (error.code === "lost") await drive(variables, "release", null).catch(() => undefined);
        throw error;
      })
      .finally(() => {
        leftAt = lastInput(display);
      });
    desktopState = report.desktopState ?? desktopState;
    return { ok, text, images: picture && [{ format: picture.format, bytes: Uint8Array.fromBase64(picture.base64) }] };
  }

  return {
    name: "desktop",
    boundary: "desktop",
    description: DESCRIPTION,
    schema: DesktopArguments,
    async plan(args, state, call) {
      const act = parseAction(args);
      if (!isReadOnly(act) && followsFailure(call))
        throw new Refusal("An earlier desktop step of this reply did not succeed. See its result first.");
      if (state.phase === "active" && !limitOn(state.trust, "desktop") && isInScope(call.run, "desktop"))
        await drive(variables, "check", null).catch((error) => {
          throw new Refusal(`${messageOf(error)} Then resume the task.`, "pause");
        });
      return {
        need: NEED,
        action: { kind: "desktop", text: describeAction(act), reason: args.reason },
        inputs: [],
        check: isReadOnly(act) ? "repeat" : undefined,
        resources: [{ name: "desktop", lock: () => lockDisplay(display) }],
        execute: ({ signal }) => perform(act, state, call, signal),
      };
    },
  };
}
