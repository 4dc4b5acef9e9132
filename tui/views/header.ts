/** The top of a task's screens: what it is, how it stands, who runs it and with what trust. */

import { progressOf, progressText } from "../../src/task/checklist";
import { shortId } from "../../src/task/commands";
import { oneLine } from "../../src/task/plain";
import { liveGrants } from "../../src/task/policy/policy";
import { isCommand, statusOf, type TaskState } from "../../src/task/state";
import {
  constraintsOf,
  headline,
  isReachable,
  nameOf,
  type Presence,
  serverLine,
} from "../../src/task/view/status-lines";
import { WORDING } from "../../src/task/wording";
import { SANDBOX_WORDING } from "../../src/task/wording/sandbox";
import { may } from "../../sync/group/roles";
import { clip, joined, type Line, span, spread, widthOf, wrap } from "../text";
import { WORDS } from "../wording";
import { STATUS_STYLE } from "./status";

export function headerLines(state: TaskState, presence: Presence, now: number, width: number): Line[] {
  const [wording, words] = [WORDING[state.language], WORDS[state.language]];
  const { owner } = state.term;
  const name = nameOf(presence, owner);
  const mayOnlyView = !may(presence.devices.find(({ key }) => key === owner)?.granted ?? "admin", "steer");
  const role = owner === presence.self ? `${name}: ${words.owns}` : (mayOnlyView ? words.views : words.steers)(name);
  const grants = liveGrants(state.trust, now).map(({ boundary, from }) =>
    from.kind === "standing" ? SANDBOX_WORDING[state.language].fromConfig(boundary) : boundary,
  );
  const servers = serverLine(state, presence);
  const trust = [
    ...(grants.length > 0 ? [span(words.grants(grants.join(", ")), "warn")] : []),
    ...constraintsOf(state).map((constraint) => span(constraint, "faint")),
    ...(state.root.ctl.private ? [span(words.private, "faint")] : []),
  ];
  const style = isReachable(presence, owner) ? STATUS_STYLE[statusOf(state)] : "warn";
  const progress = progressOf(state);
  const status = [span(`● ${headline(state, presence)}${progress ? ` ${progressText(progress)}` : ""}`, style)];
  const goal = [span(oneLine(state.root.body?.goal ?? wording.deleted, width), "bold")];
  const facts = [span(role, "accent"), ...(isCommand(state) ? [] : trust), span(shortId(state.id), "faint")];
  const top = widthOf(status) < width - 12 ? [spread(goal, status, width)] : [clip(goal, width), clip(status, width)];
  return [
    ...top,
    ...wrap(joined(facts), width).slice(0, 3),
    ...(servers ? [clip([span(servers, "good")], width)] : []),
  ];
}
