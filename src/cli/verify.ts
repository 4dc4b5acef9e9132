import { Refusal } from "../../sync/refusal";
import { nodeCrypto } from "../host/crypto";
import { Verifier } from "../task/audit";
import { connect } from "./client";
import { type Output, report } from "./print";

async function verifyFile(path: string): Promise<{ records: number }> {
  const file = Bun.file(path);
  if (!(await file.exists())) throw new Refusal(`There is no file ${path}. Make one with: baton audit TASK --json`);
  const verifier = new Verifier(nodeCrypto);
  for (const line of (await file.text()).split("\n")) if (line.trim() !== "") verifier.addLine(line);
  verifier.finish();
  if (verifier.count === 0) throw new Refusal(`${path} holds no records.`);
  return { records: verifier.count };
}

export async function verify(path: string | undefined, options: Output): Promise<void> {
  const { records } = path ? await verifyFile(path) : await (await connect()).call("verify", {});
  report(options, { ok: true, records }, () => `${records} records: every signature and chain holds.`);
}
