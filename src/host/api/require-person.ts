/** Refuses a call that only a person may make, such as an approval, if the desktop tool could have typed it. */
import { Refusal } from "../../../sync/refusal";
import { WORDING } from "../../task/wording";
import { isSendingInput } from "../desktop/detect-own-input";
import type { ClientSession } from "./method";

export function requirePerson({ caller }: ClientSession): void {
  if (caller?.launched)
    throw new Refusal(
      "A task started this app, so it cannot decide asks or give trust. Use a terminal that you opened.",
    );
  if (caller?.terminal && isSendingInput(caller.display)) throw new Refusal(WORDING.en.refused.synthetic, "synthetic");
}
