/** A task's records as lines of JSON, and the check of such lines. */
import * as z from "zod/mini";
import type { Crypto } from "../../sync/ports";
import { type Entry, Envelope, fromWire, isSigned, type Row, toWire } from "../../sync/record";
import { messageOf, Refusal } from "../../sync/refusal";

/** `device` is the author's name, for reading. It is not signed. */
export function auditLine({ row, hash, body }: Entry, device: string): string {
  const salt: unknown = row.body === null ? null : JSON.parse(row.body)[0];
  return JSON.stringify({ ...JSON.parse(row.envelope), device, body, salt, hash, sig: row.sig });
}

const AuditLine = z.object({
  ...Envelope.shape,
  body: z.unknown(),
  salt: z.nullable(z.string()),
  hash: z.string(),
  sig: z.string(),
});

/** Checks every signature and link of a history, taken one record at a time in the order stored. */
export class Verifier {
  count = 0;
  private readonly lanes = new Map<string, Entry>();
  private readonly seen = new Set<string>();
  private readonly named = new Map<string, number>();

  constructor(private readonly crypto: Crypto) {}

  addLine(line: string): void {
    this.check(() => {
      const parsed = AuditLine.safeParse(JSON.parse(line));
      if (!parsed.success) throw new Refusal("It is not a record.");
      const { body, salt, hash, sig, ...envelope } = parsed.data;
      if (salt === null && body !== null) throw new Refusal("Its body is not the one that was signed.");
      const sealed = salt === null ? "" : JSON.stringify([salt, body]);
      return { wire: [JSON.stringify(envelope), sig, sealed].join("\n"), hash };
    });
  }

  addRow(row: Row): void {
    this.check(() => ({ wire: toWire(row), hash: row.hash }));
  }

  /** Owner records name records of other lanes, which shows a lane whose end was cut off. */
  finish(): void {
    for (const [hash, place] of this.named)
      if (!this.seen.has(hash)) throw new Refusal(`Record ${place} follows or cites a record that is missing.`);
  }

  private check(read: () => { wire: string; hash: string }): void {
    this.count++;
    try {
      const { wire, hash } = read();
      const entry = fromWire(this.crypto, wire);
      if (entry.hash !== hash || !isSigned(this.crypto, entry)) throw new Refusal("It was altered.");
      const lane = `${entry.task} ${entry.author}`;
      const last = this.lanes.get(lane);
      if (entry.prev !== (last?.hash ?? null)) throw new Refusal("A record before it was dropped or moved.");
      this.lanes.set(lane, entry);
      this.seen.add(hash);
      for (const other of [entry.parent, entry.kind === "cite" ? entry.ctl.request : null])
        if (typeof other === "string") this.named.set(other, this.count);
    } catch (error) {
      throw new Refusal(`Record ${this.count} fails the check. ${messageOf(error)}`);
    }
  }
}
