import { statSync } from "node:fs";
import { Refusal } from "../../sync/refusal";
import { encodingOf } from "../agent/files/content";
import { connect } from "../client/connect";
import { nodeCrypto } from "../host/os/crypto";
import { fileVerifier, type Verified } from "../task/audit/import";
import { plain } from "../task/plain";
import { type Output, report } from "./print";

async function verifyFile(path: string): Promise<Verified> {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory() !== false)
    throw new Refusal(`There is no file ${path}. Make one with: baton audit TASK --json`);
  const verifier = fileVerifier(nodeCrypto);
  let rest = "";
  let decoder: TextDecoder | undefined;
  for await (const bytes of Bun.file(path).stream()) {
    // PowerShell's `>` writes UTF-16.
    decoder ??= new TextDecoder(encodingOf(bytes));
    const text = decoder.decode(bytes, { stream: true });
    const lines = text.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) verifier.add(line);
  }
  verifier.add(rest + (decoder?.decode() ?? ""));
  const verified = verifier.finish();
  if (verified.records === 0) throw new Refusal(`${path} holds no records.`);
  return verified;
}

function exporterLine({ exportedBy }: Verified): string {
  if (!exportedBy)
    return "No device signed the file as a whole, as none did before version 0.2.0. So a cut at its end or a changed device name would not show.";
  const key = exportedBy.key.slice(0, 16);
  return exportedBy.device === null
    ? `Exported by the key ${key}, which wrote none of them. Look for it in baton devices --json before you trust that nothing was cut off.`
    : `Exported by ${plain(exportedBy.device)} (key ${key}).`;
}

export async function verify(path: string | undefined, options: Output): Promise<void> {
  const file = path === undefined ? undefined : await verifyFile(path);
  const verified = file ?? (await (await connect()).call("verify", {}));
  const proofs = verified.proofs > 0 ? `, and so do ${verified.proofs} signatures of sub-agents` : "";
  const text = `${verified.records} records: every signature and chain holds${proofs}.${file ? `\n${exporterLine(file)}` : ""}`;
  report(options, { ok: true, ...verified }, () => text);
}
