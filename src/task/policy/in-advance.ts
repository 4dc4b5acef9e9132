/**
 * What the user has said beforehand for one named device: the grants that a task starts with there, and the ignored or
 * secret files that go there. It is a new approval, signed in the `handoff` request or the `standby` record.
 */
import { namesOf } from "../boundary";
import type { Rec } from "../records";
import type { Grant, TaskState } from "../state";
import { declinedIn } from "./standing";

/** This term's records that name the device, the standing one first. */
function wordsFor({ handoff, standbyNaming }: TaskState, device: string): Rec<"handoff" | "standby">[] {
  const request = handoff?.phase === "failed" ? undefined : handoff?.request;
  return [
    ...(standbyNaming?.ctl.device === device ? [standbyNaming] : []),
    ...(request?.ctl.to === device ? [request] : []),
  ];
}

/** The grants that the next term has if it is `device`'s, less those that the user has taken back. */
export function advanceGrants(state: TaskState, device: string): Grant[] {
  return wordsFor(state, device).flatMap((from) => {
    const declined = declinedIn(state, from.kind === "handoff" ? from : undefined);
    return (from.ctl.allow ?? []).flatMap((boundary) => (declined.includes(boundary) ? [] : { boundary, from }));
  });
}

/** The user's own patterns for the files that go to `device`. To let commands there read a secret file names it too. */
export const includedFor = (state: TaskState, device: string): string[] =>
  wordsFor(state, device).flatMap(({ ctl, body }) => [
    ...namesOf("secret", ctl.allow ?? []).flatMap((path) => (/^[/~]/.test(path) ? [] : literalPattern(path))),
    ...(body?.include ?? []),
  ]);

/** The .gitignore pattern that matches one path alone. */
export const literalPattern = (path: string): string => `/${path.replace(/[\\*?[]| $/g, "\\$&")}`;
