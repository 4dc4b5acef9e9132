/** The signed record: how one is made, written on the wire and checked. docs/protocol.md has the format. */
import * as z from "zod/mini";
import { base64, unbase64, unhex, utf8 } from "./bytes";
import type { Crypto, Signer } from "./crypto";
import { decoded, Refusal } from "./refusal";

export const MAX_RECORD_CHARS = 8 * 1024 * 1024;

export const Hash = z.string().check(z.regex(/^[0-9a-f]{64}$/));
export const TaskId = z.string().check(z.regex(/^[0-9a-f]{16}$/));
export const Count = z.int().check(z.nonnegative());
/** In milliseconds, and within what a Date can hold. */
export const Time = Count.check(z.lte(8e15));

export const Envelope = z.strictObject({
  task: TaskId,
  /** The author's Ed25519 public key. */
  author: Hash,
  seq: Count,
  /** The hash of the author's previous record in this task. */
  prev: z.nullable(Hash),
  /** Set on the owner's records only: the record that this one follows, across devices. */
  parent: z.nullable(Hash),
  at: Time,
  kind: z.string(),
  ctl: z.record(z.string(), z.unknown()),
  /** The salted hash of the body. */
  seal: Hash,
});
export type Envelope = z.infer<typeof Envelope>;

/** A record as it is stored. `envelope` is the exact JSON that was signed, and `hash` is its hash. */
export interface Row {
  author: string;
  seq: number;
  hash: string;
  envelope: string;
  sig: string;
  /** The JSON of `[salt, value]`, or null once redacted. */
  body: string | null;
}

/** For each author: how many records its lane holds, and the hash of the last. */
export const Heads = z.record(Hash, z.tuple([Count, Hash]));
export type Heads = z.infer<typeof Heads>;

export const countOf = (heads: Heads): number => Object.values(heads).reduce((sum, [count]) => sum + count, 0);

/** A verified record, with its envelope opened. */
export class Entry implements Envelope {
  readonly task: string;
  readonly author: string;
  readonly seq: number;
  readonly prev: string | null;
  readonly parent: string | null;
  readonly at: number;
  readonly kind: string;
  readonly ctl: Record<string, unknown>;
  readonly seal: string;
  readonly hash: string;
  private value: unknown;

  constructor(
    readonly row: Row,
    envelope: Envelope = JSON.parse(row.envelope),
  ) {
    this.hash = row.hash;
    // Spelled out, since a long history makes very many, and this is several times as fast as copying by name.
    this.task = envelope.task;
    this.author = envelope.author;
    this.seq = envelope.seq;
    this.prev = envelope.prev;
    this.parent = envelope.parent;
    this.at = envelope.at;
    this.kind = envelope.kind;
    this.ctl = envelope.ctl;
    this.seal = envelope.seal;
  }

  /** Parsed on first use: most bodies of a long history are never looked at. Null once redacted. */
  get body(): unknown {
    if (this.row.body === null) return null;
    this.value ??= JSON.parse(this.row.body)[1];
    return this.value;
  }

  /** Frees the parsed body, until it is next asked for. */
  unparse(): void {
    this.value = undefined;
  }

  erase(): void {
    this.row.body = null;
    this.unparse();
  }
}

/** `prevSig` is the signature of the record that `prev` names. */
export type Unsigned = Omit<Envelope, "seal"> & { body: unknown; prevSig?: string };

/**
 * No hash covers a signature, so a record's salt ends in a mark of the one before it. A lane's last signature then
 * vouches for the other signatures too.
 */
export const markOf = (crypto: Crypto, sig: string): string => crypto.hash(sig).slice(0, 32);
export const markIn = (body: string): string | undefined => /^\["[\w-]{22}\.(\w{32})"/.exec(body)?.[1];

export function sign(crypto: Crypto, signer: Signer, record: Unsigned): Entry {
  const { task, author, seq, prev, parent, at, kind, ctl } = record;
  const salt = base64(crypto.random(16)) + (record.prevSig ? `.${markOf(crypto, record.prevSig)}` : "");
  const body = JSON.stringify([salt, record.body]);
  const envelope = JSON.stringify({ task, author, seq, prev, parent, at, kind, ctl, seal: crypto.hash(body) });
  if (envelope.length + body.length > MAX_RECORD_CHARS - 128)
    throw new Refusal(`That is too much for one record (${MAX_RECORD_CHARS >> 20} MB). Put it in a file instead.`);
  const sig = base64(signer.sign(signed(envelope)));
  return new Entry({ author, seq, hash: crypto.hash(envelope), envelope, sig, body });
}

/** The prefix keeps a record's signature from passing as any other statement by the same key. */
const signed = (envelope: string) => utf8(`baton record\n${envelope}`);

export const toWire = (row: Row): string => `${row.envelope}\n${row.sig}\n${row.body ?? ""}`;

const Sealed = z.tuple([z.string(), z.unknown()]);

/** Checks all but the signature, which the last record of a run gives for those before it. */
export function fromWire(crypto: Crypto, wire: string): Entry {
  if (wire.length > MAX_RECORD_CHARS) throw new Refusal("A record is over the size limit.");
  const [envelope = "", sig = "", body = ""] = wire.split("\n", 3);
  if (wire.length !== envelope.length + sig.length + body.length + 2 || !/^[\w-]{86}$/.test(sig))
    throw new Refusal("A record is malformed.");
  const fields = canonical(Envelope, envelope);
  if (body !== "") {
    if (crypto.hash(body) !== fields.seal) throw new Refusal("A record's body is not the one that was signed.");
    canonical(Sealed, body);
  }
  const { author, seq } = fields;
  return new Entry({ author, seq, hash: crypto.hash(envelope), envelope, sig, body: body || null }, fields);
}

/** One value has one spelling, so an exported record can be put back together and checked. */
function canonical<T>(schema: z.ZodMiniType<T>, json: string): T {
  return decoded("A record", () => {
    const value = schema.parse(JSON.parse(json));
    if (JSON.stringify(value) !== json) throw new Error("it has another spelling");
    return value;
  });
}

export const isSigned = (crypto: Crypto, { row }: { row: Pick<Row, "author" | "envelope" | "sig"> }): boolean =>
  crypto.verify(unhex(row.author), signed(row.envelope), unbase64(row.sig));
