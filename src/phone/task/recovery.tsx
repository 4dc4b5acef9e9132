/** The recovery screen, after a crash or a lost link: what is unconfirmed, and how to go on. */
import type { Task } from "../../agent/device/loaded-task";
import { type Command, shortId } from "../../task/commands";
import { plain } from "../../task/plain";
import { isCommand, runningSteps, unknownSteps } from "../../task/state";
import { headline, isReachable, nameOf } from "../../task/view/status-lines";
import { Code } from "../components/code";
import { useAction, usePhone } from "../components/hooks";
import { Group, RouteLink, Screen } from "../components/layout";
import { back } from "../route";
import { labels, shownState } from "../wording";
import { phoneBanner } from "./advice";
import { isPending, requestNames } from "./notices";
import { StepRow } from "./timeline";

export function Recovery({ task }: { task: Task }) {
  const phone = usePhone();
  const [busy, act] = useAction();
  const state = shownState(task);
  const presence = phone.device.presence();
  const { owner } = state.term;
  const device = nameOf(presence, owner);
  const reachable = isReachable(presence, owner);
  const lastGood = state.steps.findLast(({ outcome }) => outcome === "ok");
  const unknown = unknownSteps(state);
  const doubtful = [...unknown, ...(reachable ? [] : runningSteps(state))];
  const requests = requestNames([...state.pending.values()]);
  const steers = phone.maySteer(owner) && !state.frozen;
  const needed = phoneBanner(state) ?? (reachable ? headline(state, presence) : labels.wake(device));
  const button = (label: string, command: Extract<Command, { kind: "resolve" | "resume" | "stop" }>, look: string) => {
    const send = async () => {
      await phone.send(task.id, command);
      if (command.kind !== "resolve" || unknown.length === 1) back({ screen: "task", task: task.id });
    };
    return (
      <button type="button" class={look} disabled={busy || isPending(state, command.kind)} onClick={() => act(send)}>
        {label}
      </button>
    );
  };
  const isHalted = state.phase === "paused" || state.phase === "stopped" || state.phase === "failed";
  return (
    <Screen title={labels.recovery} parent={{ screen: "task", task: task.id }}>
      <div class="page">
        <Group title={labels.neededNow}>
          <p class="row">{plain(needed)}</p>
        </Group>
        <Group title={labels.lastGood}>
          {lastGood ? (
            <StepRow state={state} presence={presence} step={lastGood} />
          ) : (
            <p class="row muted">{labels.none}</p>
          )}
        </Group>
        <Group title={labels.unconfirmedActions}>
          {doubtful.map((step) => (
            <div key={step.id}>
              <StepRow state={state} presence={presence} step={step} opened />
              {steers && step.outcome === "unknown" && (
                <div class="trio">
                  {button(labels.markDone, { kind: "resolve", step: step.id, how: "done" }, "button")}
                  {button(labels.retry, { kind: "resolve", step: step.id, how: "retry" }, "button")}
                  {button(labels.skip, { kind: "resolve", step: step.id, how: "skip" }, "button")}
                </div>
              )}
            </div>
          ))}
          {requests && <p class="row">{labels.notConfirmed(device, requests)}</p>}
          {doubtful.length === 0 && !requests && <p class="row muted">{labels.none}</p>}
        </Group>
        <Group>
          {steers && isHalted && button(labels.resume, { kind: "resume" }, "row action")}
          {steers &&
            state.phase !== "stopped" &&
            state.phase !== "done" &&
            button(labels.stop, { kind: "stop" }, "row action danger")}
          <details hidden={owner === phone.device.key}>
            <summary class="row action">{labels.checkOn(device)}</summary>
            <div class="inside">
              <p class="meta">{labels.checkText(device)}</p>
              <Code
                text={(state.frozen
                  ? ["show", "continue"]
                  : reachable
                    ? ["show", "diff"]
                    : ["show", "diff", "takeover"]
                )
                  .map((verb) => `baton ${verb} ${shortId(task.id)}`)
                  .join("\n")}
              />
            </div>
          </details>
          {phone.maySteer(owner) && !isCommand(state) && (
            <RouteLink to={{ screen: "new", from: task.id }} class="row action">
              {labels.restart}
            </RouteLink>
          )}
        </Group>
      </div>
    </Screen>
  );
}
