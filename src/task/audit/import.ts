/** Checks a file that export.ts wrote, or one of version 0.1.0, which has no line checks and no export signature. */
import * as z from "zod/mini";
import { base64, unbase64, unhex } from "../../../sync/bytes";
import type { Crypto } from "../../../sync/ports";
import { Refusal } from "../../../sync/refusal";
import { checkOf, digestOf, exportStatement, lineOf, repeatedIn } from "./export";
import { Fields, isValid, parsed, Verifier } from "./verifier";

const Anything = z.optional(z.unknown());
const Line = z.strictObject({
  ...Fields.shape,
  body: z.unknown(),
  salt: z.nullable(z.string()),
  hash: z.string(),
  sig: z.string(),
  check: z.optional(z.string()),
  export: z.optional(z.strictObject({ records: z.int(), by: z.string(), sig: z.string() })),
  record: z.optional(z.int()),
  device: z.string(),
  parentRun: Anything,
  childRun: Anything,
  prompt: Anything,
  copied: Anything,
});

export interface Verified {
  records: number;
  /** How many signatures of sub-agents were checked. */
  proofs: number;
  /** The device that vouches for the file's order, its end and its device names. Null for a file of version 0.1.0. */
  exportedBy: { key: string; device: string | null } | null;
}

const stringsIn = (json: string): number => json.replace(/\\.|[^"\\]+/g, "").length / 2;

/** `add` each line, then `finish`. Either throws a `Refusal` that names the first wrong record. */
export function fileVerifier(crypto: Crypto): { add(line: string): void; finish(): Verified } {
  const verifier: Verifier = new Verifier(crypto);
  const checks: string[] = [];
  let signature: z.infer<typeof Line>["export"];
  let exporter: string | null = null;
  /** Set once a record is missing from its place. The rest of the file is only searched for it. */
  let missing: number | undefined;

  function add(text: string): void {
    if (text.trim() === "") return;
    const line = parsed(Line, text);
    if (missing)
      return void (line?.record === missing && verifier.fail(missing, "was reordered: it comes later in the file."));
    const position = verifier.count + 1;
    if (!line) verifier.fail(position, "was altered: it is not a record.");
    const { task, author, seq, prev, parent, at, kind, ctl, seal, salt, hash, sig, record, device } = line;
    if (position === 1) signature = line.export;
    const isSignedFor = signature !== undefined || record !== undefined || line.check !== undefined;
    const { parentRun, childRun, prompt, copied } = line;
    const beside = JSON.stringify({ record, device, parentRun, childRun, prompt, copied });
    const check = checkOf(crypto, hash, sig, salt !== null, beside);
    if (isSignedFor) {
      if (check !== line.check) verifier.fail(position, "was altered.");
      if (record !== undefined && record > position) missing = position;
      if (missing) return;
      if (record !== position) verifier.fail(position, `was displaced by a copy of record ${record}.`);
      if (!signature || (position > 1 && line.export)) verifier.fail(position, "was altered.");
      checks.push(check);
      if (author === signature.by) exporter = device;
    }
    const repeated = isSignedFor ? repeatedIn(line, () => line.body) : undefined;
    const isTrue = parentRun === repeated?.parentRun && childRun === repeated?.childRun && prompt === repeated?.prompt;
    if (!isTrue || (!repeated && copied !== undefined) || (salt === null && line.body !== null))
      verifier.fail(position, "was altered.");
    const fields = { task, author, seq, prev, parent, at, kind, ctl, seal };
    const body = salt === null ? null : JSON.stringify([salt, line.body]);
    const row = { author, hash, sig, body, envelope: JSON.stringify(fields) };
    if (text !== lineOf({ ...row, beside, check })) {
      const respelled = JSON.stringify(JSON.parse(text));
      // Parsing keeps only the last value of a repeated key, but people and grep would read the others too.
      if (stringsIn(text) !== stringsIn(respelled)) verifier.fail(position, "was altered: it gives a field twice.");
      if (respelled.startsWith('{"at":') && crypto.hash(row.envelope) !== hash)
        verifier.fail(position, "was altered: its keys were sorted, and their order is signed. Export it again.");
    }
    verifier.add(row, fields);
  }

  function finish(): Verified {
    if (missing) verifier.fail(missing, "was dropped.");
    const { count } = verifier;
    if (!signature) {
      verifier.finish();
      return { records: count, proofs: verifier.proofs, exportedBy: null };
    }
    const { by, sig, records } = signature;
    const statement = exportStatement(digestOf(crypto, checks));
    const holds = isValid(() => base64(unbase64(sig)) === sig && crypto.verify(unhex(by), statement, unbase64(sig)));
    if (holds && records !== count) verifier.fail(1, "was altered: it miscounts the records.");
    if (count < records)
      verifier.fail(count + 1, `was dropped: the file ends after ${count} of its ${records} records.`);
    verifier.finish();
    if (!holds)
      throw new Refusal(
        "Record 1 holds the exporting device's signature, which does not fit this file: either that was altered, or records were dropped, reordered or renamed and the file was numbered anew.",
      );
    return { records: count, proofs: verifier.proofs, exportedBy: { key: by, device: exporter } };
  }

  return { add, finish };
}
