/** What every view says after a revocation. */
import { shortId } from "../commands";
import type { Language } from "../records";
import { PAIRING_WORDING } from "../wording/pairing";

export interface Revocation {
  name: string;
  /** What each other computer has confirmed. A `stranger` refuses the key, but had never let it in. */
  others: { name: string; state: "done" | "stranger" | "later" | "ignored" }[];
  /** Other devices of the same name, and where they are still let in. */
  namesakes: { id: string; on: string[] }[];
  /** The members that it had admitted. */
  admitted: string[];
  /** The phones whose page it served. */
  exposed: string[];
  /** The tasks that it may still take as their standby, because it has not confirmed the end of their leases. */
  leased: { task: string; owner: string }[];
}

export function revocationLines(revocation: Revocation, language: Language): string[] {
  const { name, others, namesakes, admitted, exposed, leased } = revocation;
  const words = PAIRING_WORDING[language].revocation;
  return [
    words.revoked(name),
    ...others.map((other) => words[other.state](other.name)),
    ...namesakes.map(({ id, on }) => words.namesake(name, id, on.join(", "))),
    ...(admitted.length > 0 ? [words.admitted(admitted.join(", "))] : []),
    ...exposed.map((phone) => words.exposed(phone)),
    ...leased.map(({ task, owner }) => words.leased(name, owner, shortId(task))),
  ];
}
