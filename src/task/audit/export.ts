/**
 * A history as JSON Lines. Each line is one signed record, and some fields beside it for people and for grep. The
 * records' signatures cover neither those, nor the order of lanes, nor where the history ends, so the exporting
 * device signs for them: each line has a `check`, and the first has its signature over all the checks.
 */
import { utf8 } from "../../../sync/bytes";
import type { Crypto } from "../../../sync/ports";
import type { Entry, Row } from "../../../sync/record";
import { speakerOf } from "../records";
import type { TaskState } from "../state";
import { nameOf, type Presence } from "../view/status-lines";
import { copiedIn } from "./copied-text";

export interface ExportSignature {
  /** The exporting device's public key. */
  by: string;
  sig: string;
}

/** What the exporting device signs. The prefix keeps that from passing as any other statement by its key. */
export const exportStatement = (digest: string) => utf8(`baton export\n${digest}`);

/** `beside` is the JSON of the fields beside the record. The record's hash covers its body, but not whether that is there. */
export const checkOf = (crypto: Crypto, hash: string, sig: string, hasBody: boolean, beside: string): string =>
  crypto.hash(`${hash} ${sig} ${hasBody} ${beside}`).slice(0, 32);

export const digestOf = (crypto: Crypto, checks: string[]): string => crypto.hash(checks.join(""));

/** The fields that repeat what a record holds. */
export function repeatedIn({ kind, ctl }: Pick<Entry, "kind" | "ctl">, bodyOf: () => unknown) {
  if (kind !== "delegate") return undefined;
  const body = bodyOf();
  const prompt = typeof body === "object" && body && "prompt" in body ? body.prompt : null;
  return { parentRun: ctl.parentRun, childRun: ctl.childRun, prompt };
}

/** The exporting device signs `digest`. The lines are then made as they are taken. */
export function exportOf(
  crypto: Crypto,
  { state, presence, entries }: { state: TaskState; presence: Presence; entries: readonly Entry[] },
): { digest: string; lines(signature: ExportSignature): Iterable<string> } {
  const copied = copiedIn(state);
  // Taken now, since a running task gains records, and may lose bodies, before the signature comes.
  const parts = entries.map((entry, index) => {
    const { hash, envelope, sig, body } = entry.row;
    const repeated = repeatedIn(entry, () => entry.body);
    const flags = repeated && { copied: copied.get(String(repeated.childRun)) ?? [] };
    const beside = JSON.stringify({
      record: index + 1,
      device: nameOf(presence, speakerOf(entry)),
      ...repeated,
      ...flags,
    });
    return { hash, envelope, sig, body, beside, check: checkOf(crypto, hash, sig, body !== null, beside) };
  });
  const lines = (signature: ExportSignature) =>
    parts
      .values()
      .map((part, index) => lineOf(part, index === 0 ? { records: parts.length, ...signature } : undefined));
  return {
    digest: digestOf(
      crypto,
      parts.map(({ check }) => check),
    ),
    lines,
  };
}

type Part = Pick<Row, "hash" | "envelope" | "sig" | "body"> & { beside: string; check: string };

export function lineOf(
  { hash, envelope, sig, body, beside, check }: Part,
  opening?: ExportSignature & { records: number },
): string {
  const content = body === null ? '"salt":null,"body":null' : unsealed(body);
  const proof = `"hash":"${hash}","sig":"${sig}","check":"${check}"${opening ? `,"export":${JSON.stringify(opening)}` : ""}`;
  return `${beside.slice(0, -1)},${envelope.slice(1, -1)},${content},${proof}}`;
}

/** From the JSON of `[salt, value]` to the two as fields. A value is not parsed, since most of an export is values. */
function unsealed(body: string): string {
  const [opening = ""] = /^\["(?:[^"\\]|\\.)*"/.exec(body) ?? [];
  return `"salt":${opening.slice(1)},"body":${body.slice(opening.length + 1, -1)}`;
}
