/**
 * A task's records, of the kinds in chain.ts and requests.ts. `ctl` holds what the fold decides by, and
 * outlives a redaction, so it never holds content. `body` holds the content, and may be erased.
 */
import * as z from "zod/mini";
import type { Entry } from "../../../sync/record";
import { CHAIN } from "./chain";
import { NOTICES, REQUESTS } from "./requests";

export * from "./values";
export { CHAIN, NOTICES, REQUESTS };

const KINDS = { ...REQUESTS, ...NOTICES, ...CHAIN };

export type Kind = keyof typeof KINDS;
export type RequestKind = keyof typeof REQUESTS;
export type ChainKind = keyof typeof CHAIN;
export type Ctl<K extends Kind> = z.infer<(typeof KINDS)[K]["ctl"]>;
export type Body<K extends Kind> = z.infer<(typeof KINDS)[K]["body"]>;

/** A stored record of one of these kinds. Its body is null once erased. */
export type Rec<K extends Kind = Kind> = K extends Kind
  ? Omit<Entry, "kind" | "ctl" | "body"> & { kind: K; ctl: Ctl<K>; readonly body: Body<K> | null }
  : never;

export type Draft<K extends Kind = Kind> = K extends Kind ? { kind: K; ctl: Ctl<K>; body: Body<K> } : never;

const SCHEMAS = new Map(Object.entries(KINDS));

/** On any request, `account` is the chat account in whose name its author signed it. It needs the rights of both. */
export const accountOf = ({ ctl }: { ctl: object }): string | undefined =>
  "account" in ctl && typeof ctl.account === "string" ? ctl.account : undefined;

/** The key of the device or chat account on whose word a record was written. */
export const speakerOf = (record: { ctl: object; author: string }): string => accountOf(record) ?? record.author;

export const isKnownKind = (kind: string): boolean => SCHEMAS.has(kind);

/** A later version sets this on a kind of record that an earlier one may store and pass on without acting on it. */
const Ignorable = z.object({ ignorable: z.literal(true) });

/** Why a record may not be stored, or undefined if it may. Stored records are trusted to have passed this. */
export function flawIn(record: { kind: string; ctl: unknown; body: unknown }, inChain: boolean): string | undefined {
  const schema = SCHEMAS.get(record.kind);
  if (!schema && Ignorable.safeParse(record.ctl).success) return undefined;
  if (!schema) return `"${record.kind}" is not a kind of record that this version knows, so upgrade baton`;
  if (inChain !== record.kind in CHAIN) return `a ${record.kind} record is in the wrong place`;
  const error =
    schema.ctl.safeParse(record.ctl).error ?? (record.body === null ? null : schema.body.safeParse(record.body).error);
  const [issue] = error?.issues ?? [];
  return issue && `the ${record.kind === "create" ? "task" : record.kind}'s ${issue.path.join(".")} ${issue.message}`;
}
