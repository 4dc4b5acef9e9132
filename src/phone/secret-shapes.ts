/** The build puts this in the place of task/policy/secret-shapes.ts, whose rules would be a tenth of the first load. */
import { memoize } from "../../sync/memoize";
import type { Span } from "../task/policy/passwords";
import { importPart, keep } from "./lazy-parts";

export let findSecrets = (_text: string, _short?: string[]): Span[] => [];

/** The page starts this once it is open, and runs no task before it has ended. */
export const loadSecretShapes = memoize(async () => {
  ({ findSecrets } = await importPart("tokens", () => import("../task/policy/secret-shapes")));
  void keep("tokens").catch((error) => console.error("keeping the rules for secrets", error));
});
