/** The top of a task's screen: what it is, how it stands, who runs it and with what trust. */
import { shortId } from "../../src/task/commands";
import { constraintsOf, headline, isReachable, nameOf, type Presence } from "../../src/task/narrate";
import { oneLine } from "../../src/task/plain";
import { liveGrants, modeOf } from "../../src/task/policy";
import { isCommand, type Status, statusOf, type TaskState } from "../../src/task/state";
import { WORDING } from "../../src/task/wording";
import { joined, type Line, rule, type Style, span, spread, wrap } from "../text";
import { WORDS } from "../words";

export const STATUS_STYLE: Record<Status, Style> = {
  running: "accent",
  waiting: "warn",
  queued: "faint",
  moving: "accent",
  paused: "warn",
  stopped: "faint",
  done: "good",
  failed: "bad",
};

export function headerLines(state: TaskState, presence: Presence, now: number, width: number): Line[] {
  const [wording, words] = [WORDING[state.language], WORDS[state.language]];
  const { owner } = state.term;
  const name = nameOf(presence, owner);
  const mayOnlyView = presence.devices.find(({ key }) => key === owner)?.granted === "view";
  const role = owner === presence.self ? `${name}: ${words.owns}` : (mayOnlyView ? words.views : words.steers)(name);
  const grants = liveGrants(state.trust, now).map(({ boundary }) => boundary);
  const trust = [
    span(words.mode(wording.mode[modeOf(state.trust, now)]), "faint"),
    ...(grants.length > 0 ? [span(words.grants(grants.join(", ")), "warn")] : []),
    ...constraintsOf(state).map((constraint) => span(constraint, "faint")),
  ];
  const status = span(headline(state, presence), isReachable(presence, owner) ? STATUS_STYLE[statusOf(state)] : "warn");
  const goal = span(oneLine(state.root.body?.goal ?? wording.deleted, width), "bold");
  const facts = [span(shortId(state.id), "faint"), span(role, "accent"), ...(isCommand(state) ? [] : trust)];
  return [spread([goal], [status], width), ...wrap(joined(facts), width).slice(0, 3), rule(width)];
}
