/**
 * Tells whether the desktop tool has just sent input. Its key presses look like a person's, and must not answer an ask.
 */
import { displayOf, drivenDisplays, hadInput } from "./display";

/** On any display that this daemon has driven or sits on, or on the caller's, by any daemon of this user. */
export const isSendingInput = (callers?: string): boolean =>
  [...drivenDisplays, displayOf(process.env), callers].some((display) => display !== undefined && hadInput(display));
