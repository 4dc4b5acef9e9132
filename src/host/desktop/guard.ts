/** Keeps the desktop tool from answering baton's asks. A key that it presses looks the same as one a person does. */
import { Refusal } from "../../../sync/refusal";
import { WORDING } from "../../task/wording";
import type { Session } from "../api/method";
import { displayOf, drivenDisplays, hadInput } from "./display";

/** On any display that this daemon has driven or sits on, or on the caller's, by any daemon of this user. */
export const isSendingInput = (callers?: string): boolean =>
  [...drivenDisplays, displayOf(process.env), displayOf({ DISPLAY: callers })].some(
    (display) => display !== undefined && hadInput(display),
  );

export function requirePerson({ caller }: Session): void {
  if (caller?.launched)
    throw new Refusal(
      "A task started this app, so it cannot decide asks or give trust. Use a terminal that you opened.",
    );
  if (caller?.terminal && isSendingInput(caller.display)) throw new Refusal(WORDING.en.refused.synthetic, "synthetic");
}
