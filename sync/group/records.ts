/** The signed records that say who is in a group, and where its members can be reached. */
import * as z from "zod/mini";
import { base64, unbase64, unhex, utf8 } from "../bytes";
import { BotId, type Identity } from "../identity";
import type { Crypto } from "../ports";
import { Count, Hash, Time } from "../record";
import { decoded, Refusal } from "../refusal";
import { Role } from "./roles";

const MAX_ADDRESSES = 8;
const MAX_TEXT_CHARS = 256 * 1024;

export const Address = z.string().check(z.regex(/^https?:\/\/[^\s/?#@]{1,300}$/));

const common = { by: Hash, at: Time };
/** Of two records about one thing, the higher version counts. */
const version = Count;
/** The ids of the device's own records that stay in force once it is no admin. Any other that it signs is void. */
const keeps = z.array(Hash);

const Statement = z.discriminatedUnion("kind", [
  /** Admits a device, or changes its role or its pass. */
  z.object({
    kind: z.literal("admit"),
    ...common,
    device: Hash,
    version,
    role: Role,
    expires: z.nullable(z.number()),
    passMs: z.optional(z.number()),
    keeps,
  }),
  z.object({ kind: z.literal("revoke"), ...common, device: Hash, keeps }),
  z.object({ kind: z.literal("leave"), ...common, version, keeps }),
  /** Names the member that serves the phone's page or, with no `url`, says that it has stopped. */
  z.object({ kind: z.literal("page"), ...common, version, device: Hash, url: z.optional(Address) }),
  /** Its author is the computer that polls this chat bot from now on. */
  z.object({ kind: z.literal("poller"), ...common, version, bot: BotId, ignorable: z.literal(true) }),
  z.object({
    kind: z.literal("addresses"),
    ...common,
    version,
    urls: z.array(Address).check(z.maxLength(MAX_ADDRESSES)),
  }),
]);
type Statement = z.infer<typeof Statement>;

const KINDS: string[] = ["admit", "revoke", "leave", "page", "poller", "addresses"] satisfies Statement["kind"][];
const AnyKind = z.object({ kind: z.string(), ...common, ignorable: z.optional(z.boolean()) });

/** A record as it is stored and sent. `text` is the exact JSON that was signed. */
export const Signed = z.object({
  text: z.string().check(z.maxLength(MAX_TEXT_CHARS)),
  sig: z.string().check(z.regex(/^[\w-]{86}$/)),
});
export type Signed = z.infer<typeof Signed>;

/** One of a later version's kinds is `unknown`: it is stored and passed on, and does nothing here. */
export type GroupRecord<K = string> = Extract<Statement | { kind: "unknown"; by: string; at: number }, { kind: K }> & {
  id: string;
  signed: Signed;
};

type Without<T, K extends string> = T extends unknown ? Omit<T, K> : never;
export type GroupDraft = Without<Statement, "by" | "at">;

const statementOf = (text: string) => utf8(`baton group\n${text}`);

/** Does not check the signature. */
export function openRecord(crypto: Crypto, signed: Signed): GroupRecord {
  return decoded("A record of the group", () => {
    const json: unknown = JSON.parse(signed.text);
    const { kind, by, at, ignorable } = AnyKind.parse(json);
    const id = crypto.hash(signed.text);
    if (KINDS.includes(kind)) return { ...Statement.parse(json), id, signed };
    if (ignorable) return { kind: "unknown", by, at, id, signed };
    throw new Refusal("The group has a kind of record that this version does not know. Upgrade baton.");
  });
}

export function signRecord(crypto: Crypto, self: Identity, at: number, draft: GroupDraft): GroupRecord {
  const text = JSON.stringify({ ...draft, by: self.card.key, at: Math.round(at) });
  return openRecord(crypto, { text, sig: base64(self.signer.sign(statementOf(text))) });
}

export const isSignedByAuthor = (crypto: Crypto, { by, signed }: GroupRecord): boolean =>
  crypto.verify(unhex(by), statementOf(signed.text), unbase64(signed.sig));
