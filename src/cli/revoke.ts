import { connect } from "../client/connect";
import { plain } from "../task/plain";
import { revocationLines } from "../task/view/revocation";
import { type Output, report } from "./print";

export async function revoke(device: string, options: Output): Promise<void> {
  const revoked = await (await connect()).call("revoke", { device });
  report(options, revoked, () => plain(revocationLines(revoked, "en").join("\n")));
}
