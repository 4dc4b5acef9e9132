/** What a device has allowed or said in a task that has yet to take effect, and how all of that is taken back. */
import { advanceHandoff } from "../ownership";
import { type Rec, speakerOf } from "../records";
import { type Ask, type Call, type Input, openCalls, relayedFor, type TaskState } from "../state";
import { closeAsk } from "./apply-request";

const unusedInputs = (state: TaskState): Input[] =>
  [...state.inputs.values()].filter((one) => one.state === "received");
const approvalsOf = ({ ask, midStepAsk }: Call): Ask[] =>
  [ask, midStepAsk].flatMap((one) => (one?.state === "allowed" ? one : []));
const speakersOf = (record: Rec | undefined): string[] =>
  record ? [record.author, relayedFor(record) ?? speakerOf(record)] : [];

/** The devices on whose word the task could still act. */
export function reliedOn(state: TaskState): string[] {
  const { trust, handoff } = state;
  const requests = [
    ...[...trust.grants, ...(trust.suspended?.grants ?? [])].map(({ from }) => from),
    ...openCalls(state).flatMap((call) => [...approvalsOf(call).map(({ decision }) => decision), call.retry]),
    handoff?.phase === "failed" ? undefined : handoff?.request,
  ];
  return [...requests, ...unusedInputs(state).map(({ latest }) => latest)].flatMap(speakersOf);
}

export function applyDistrust(state: TaskState, record: Rec<"distrust">): void {
  const { trust } = state;
  const { device } = record.ctl;
  const isIts = (request: Rec | undefined) => speakersOf(request).includes(device);
  trust.grants = trust.grants.filter(({ from }) => !isIts(from));
  if (trust.suspended) trust.suspended.grants = trust.suspended.grants.filter(({ from }) => !isIts(from));
  for (const call of openCalls(state)) {
    if (isIts(call.retry)) call.retry = undefined;
    for (const ask of approvalsOf(call)) if (isIts(ask.decision)) closeAsk(ask);
  }
  for (const input of unusedInputs(state)) if (isIts(input.latest)) input.state = "withdrawn";
  if (isIts(state.handoff?.request)) advanceHandoff(state, record);
}
