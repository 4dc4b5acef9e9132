/** The build puts this in the place of task/policy/vendor-tokens.ts, whose rules would be a tenth of the first load. */
import { memoize } from "../../sync/memoize";
import type { Span } from "../task/policy/passwords";
import { importPart, keep } from "./lazy-parts";

let find = (_: string): Span[] => [];

export const vendorTokens = (text: string): Span[] => find(text);

/** The page starts this once it is open, and runs no task before it has ended. */
export const loadVendorTokens = memoize(async () => {
  find = (await importPart("tokens", () => import("../task/policy/vendor-tokens"))).vendorTokens;
  void keep("tokens").catch((error) => console.error("keeping the rules for tokens", error));
});
