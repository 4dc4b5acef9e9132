/** What a device has allowed or said in a task that has yet to take effect, and how all of that is taken back. */
import { advanceHandoff } from "../ownership";
import type { Rec } from "../records";
import { type Ask, type Call, type Input, openCalls, relayedFor, type TaskState } from "../state";
import { closeAsk } from "./apply-request";

const unusedInputs = (state: TaskState): Input[] =>
  [...state.inputs.values()].filter((one) => one.state === "received");
const approvalsOf = ({ ask, midStepAsk }: Call): Ask[] =>
  [ask, midStepAsk].flatMap((one) => (one?.state === "allowed" ? one : []));
const speakersOf = ({ latest }: Input): string[] => [latest.author, relayedFor(latest) ?? latest.author];

/** The devices on whose word the task could still act. */
export function reliedOn(state: TaskState): string[] {
  const { trust, handoff } = state;
  const requests = [
    ...[...trust.grants, ...(trust.suspended?.grants ?? [])].map(({ from }) => from),
    ...openCalls(state).flatMap((call) => [...approvalsOf(call).map(({ decision }) => decision), call.retry]),
    handoff?.phase === "failed" ? undefined : handoff?.request,
  ];
  return [...requests.flatMap((request) => request?.author ?? []), ...unusedInputs(state).flatMap(speakersOf)];
}

export function applyDistrust(state: TaskState, record: Rec<"distrust">): void {
  const { trust } = state;
  const { device } = record.ctl;
  trust.grants = trust.grants.filter(({ from }) => from.author !== device);
  if (trust.suspended) trust.suspended.grants = trust.suspended.grants.filter(({ from }) => from.author !== device);
  for (const call of openCalls(state)) {
    if (call.retry?.author === device) call.retry = undefined;
    for (const ask of approvalsOf(call)) if (ask.decision?.author === device) closeAsk(ask);
  }
  for (const input of unusedInputs(state)) if (speakersOf(input).includes(device)) input.state = "withdrawn";
  if (state.handoff?.request.author === device) advanceHandoff(state, record);
}
