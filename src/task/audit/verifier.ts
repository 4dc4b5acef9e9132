/**
 * Checks a history, one record at a time in the order stored, and names the first that is wrong.
 *
 * A signature takes ten times as long to check as all the rest of a record. So only the last of each lane is checked:
 * it vouches for the records before it by their hashes, and for their signatures by the marks in their salts. A
 * signature that no mark covers is checked on its own, and so is each of a lane in which something is wrong.
 */
import * as z from "zod/mini";
import { base64, unbase64, unhex, utf8 } from "../../../sync/bytes";
import type { Crypto } from "../../../sync/ports";
import { type Envelope, type Heads, isSigned, markIn, markOf, type Row } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import { statementOf } from "../fold/runs";
import { CHAIN } from "../records";

interface LaneRecord {
  position: number;
  hash: string;
  row: Pick<Row, "author" | "envelope" | "sig">;
  /** Whether its signature is known to be as its author made it, provided that the lane's last is. */
  isMarked: boolean;
}

const Redaction = z.object({ what: z.string(), records: z.array(z.string()) });

export const isValid = (check: () => boolean): boolean => {
  try {
    return check();
  } catch {
    // A key or a signature that cannot be decoded.
    return false;
  }
};

export class Verifier {
  count = 0;
  /** How many signatures of sub-agents were checked. */
  proofs = 0;
  private readonly lanes = new Map<string, LaneRecord[]>();
  private readonly seen = new Set<string>();
  /** Records that were named before they were seen, and the position of the first that named each. */
  private readonly awaited = new Map<string, number>();
  private readonly keys = new Map<string, string>();
  /** What sub-agents signed. A lane may be stored before the one that holds their keys. */
  private readonly statements: { position: number; run: string; statement: string; proof: string }[] = [];
  private readonly blanks: { position: number; names: unknown[] }[] = [];
  /** The hashes of redacted records, and the ids of tasks whose whole history is. */
  private readonly erased = new Set<unknown>();

  constructor(private readonly crypto: Crypto) {}

  /** `fields` is `row.envelope`, parsed. */
  add(row: Omit<Row, "seq">, fields: Envelope): void {
    const { crypto } = this;
    const position = ++this.count;
    const { hash, body } = row;
    if (crypto.hash(row.envelope) !== hash || row.author !== fields.author) this.fail(position, "was altered.");
    if (body !== null && crypto.hash(body) !== fields.seal)
      this.fail(position, "was altered: its body is not the one signed.");
    const name = fields.task + fields.author;
    const lane = this.lanes.get(name) ?? [];
    if (lane.length === 0) this.lanes.set(name, lane);
    const last = lane.at(-1);
    if (fields.prev !== (last?.hash ?? null) || fields.seq !== lane.length)
      this.fail(
        position,
        fields.seq < lane.length
          ? "is repeated, or out of order."
          : "was dropped or reordered: a later one is in its place.",
      );
    if (last && body !== null) last.isMarked = markIn(body) === markOf(crypto, last.row.sig);
    lane.push({ position, hash, row: { author: row.author, envelope: row.envelope, sig: row.sig }, isMarked: false });
    this.seen.add(hash);
    this.awaited.delete(hash);
    if (body === null)
      this.blanks.push({ position, names: [hash, fields.task, fields.kind === "revise" && fields.ctl.input] });
    this.note(position, fields, last);
  }

  /** `heads` are where the store says that the lanes of a task end. */
  finish(ends?: { task: string; heads: Heads }): void {
    const faults: [number, string][] = [];
    for (const position of this.awaited.values())
      faults.push([position, "follows or cites a record that was dropped."]);
    for (const { position, names } of this.blanks)
      if (!names.some((name) => this.erased.has(name)))
        faults.push([position, "was altered: its body is gone, and nobody erased it."]);
    const forged = this.statements.find(({ run, statement, proof }) => {
      const key = this.keys.get(run) ?? "";
      this.proofs++;
      return !isValid(() => this.crypto.verify(unhex(key), utf8(statement), Uint8Array.fromBase64(proof)));
    });
    if (forged) faults.push([forged.position, "does not bear the signature of the sub-agent that it names."]);
    for (const [author, [count]] of Object.entries(ends?.heads ?? {}))
      if ((this.lanes.get(ends?.task + author)?.length ?? 0) < count)
        faults.push([this.count + 1, "was dropped from the end."]);
    const [first] = faults.sort(([a], [b]) => a - b);
    if (first) this.fail(...first);
    this.requireSignatures(Infinity);
  }

  /** Throws for this record, unless one before it is forged, which could be the cause. */
  fail(position: number, what: string): never {
    this.requireSignatures(position);
    throw new Refusal(`Record ${position} ${what}`);
  }

  private requireSignatures(before: number): void {
    // Base64 has several spellings for the same bytes.
    const isForged = ({ row }: LaneRecord) =>
      !isValid(() => base64(unbase64(row.sig)) === row.sig && isSigned(this.crypto, { row }));
    const places = [...this.lanes.values()].flatMap((whole) => {
      const lane = whole.filter(({ position }) => position < before);
      const last = lane.at(-1);
      const isSignedFor = last && !isForged(last);
      return (
        lane.find((held) => (isSignedFor ? !held.isMarked && held !== last : true) && isForged(held))?.position ?? []
      );
    });
    if (places.length > 0) throw new Refusal(`Record ${Math.min(...places)} was altered: its signature does not hold.`);
  }

  private note(position: number, { task, kind, ctl, parent }: Envelope, last: LaneRecord | undefined): void {
    for (const named of [parent !== last?.hash && parent, kind === "cite" && ctl.request])
      if (typeof named === "string" && !this.seen.has(named) && !this.awaited.has(named))
        this.awaited.set(named, position);
    if (kind === "redact") {
      const { what, records = [] } = Redaction.safeParse(ctl).data ?? {};
      for (const name of what === "history" ? [task] : records) this.erased.add(name);
    }
    if (kind === "delegate") this.keys.set(`${task} ${ctl.childRun}`, String(ctl.key));
    if (typeof ctl.proof !== "string") return;
    const intent = kind === "intent" ? CHAIN.intent.ctl.safeParse(ctl).data : undefined;
    const close = kind === "close" ? CHAIN.close.ctl.safeParse(ctl).data : undefined;
    const statement = intent
      ? statementOf({ kind: "intent", ctl: intent })
      : close
        ? statementOf({ kind: "close", ctl: close })
        : "";
    this.statements.push({ position, run: `${task} ${ctl.run ?? ctl.childRun}`, statement, proof: ctl.proof });
  }
}

/** For rows as a store gives them. */
export function verifyRows(crypto: Crypto, task: string, rows: Row[], heads: Heads): Verifier {
  const verifier: Verifier = new Verifier(crypto);
  for (const row of rows) {
    const fields = parsed(Fields, row.envelope);
    if (!fields || fields.task !== task || fields.seq !== row.seq) verifier.fail(verifier.count + 1, "was altered.");
    verifier.add(row, fields);
  }
  verifier.finish({ task, heads });
  return verifier;
}

/** Only the types matter here, since hashes and signatures judge the values. */
export const Fields = z.object({
  task: z.string(),
  author: z.string(),
  seq: z.number(),
  prev: z.nullable(z.string()),
  parent: z.nullable(z.string()),
  at: z.number(),
  kind: z.string(),
  ctl: z.custom<Record<string, unknown>>((value) => typeof value === "object" && value !== null),
  seal: z.string(),
});

export function parsed<T>(schema: z.ZodMiniType<T>, json: string): T | undefined {
  try {
    return schema.safeParse(JSON.parse(json)).data;
  } catch {
    // The caller names the record.
    return undefined;
  }
}
