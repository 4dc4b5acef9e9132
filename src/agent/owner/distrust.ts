/** Finds the devices that a task still relies on, though they have been revoked, are out of the group or may no longer steer. */
import type { Roster } from "../../../sync/roster";
import { reliedOn } from "../../task/fold/distrust";
import type { TaskState } from "../../task/state";

/** A pass that has merely run out takes nothing back: the user reviews its grants on renewing it. */
export function distrusted(roster: Pick<Roster, "revoked" | "parted" | "allowed" | "standing" | "may">): string[] {
  const isDemoted = (key: string) => roster.standing(key) !== "expired" && !roster.may(key, "steer");
  return [...roster.revoked, ...Object.keys({ ...roster.parted, ...roster.allowed }).filter(isDemoted)];
}

export function distrustedIn(roster: Parameters<typeof distrusted>[0], state: TaskState): string | undefined {
  const keys = distrusted(roster);
  return keys.length > 0 ? reliedOn(state).find((key) => keys.includes(key)) : undefined;
}
