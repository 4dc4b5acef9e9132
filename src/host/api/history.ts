/** What a terminal asks of the daemon to export or check histories. */
import * as z from "zod/mini";
import { base64 } from "../../../sync/bytes";
import { Hash } from "../../../sync/record";
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device/device";
import { method } from "./method";

export function historyApi({ self, platform: { store, crypto } }: Pick<Device, "self" | "platform">) {
  return {
    vouch: method(z.object({ digest: Hash }), async ({ digest }) => {
      const { exportStatement } = await import("../../task/audit/export");
      return { by: self.card.key, sig: base64(self.signer.sign(exportStatement(digest))) };
    }),
    verify: method(z.object({}), async () => {
      const { verifyRows } = await import("../../task/audit/verifier");
      const total = { records: 0, proofs: 0 };
      for (const { task, heads } of await store.tasks()) {
        try {
          const { count, proofs } = verifyRows(crypto, task, await store.rows(task), heads);
          total.records += count;
          total.proofs += proofs;
        } catch (error) {
          throw new Refusal(`Task ${task}: ${messageOf(error)}`);
        }
      }
      return total;
    }),
  };
}
