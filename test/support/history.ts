/** Writes real signed histories directly, for tests of the pure code. */
import { nodeCrypto } from "../../src/host/os/crypto";
import { objection } from "../../src/task/fold/apply-request";
import { Fold } from "../../src/task/fold/fold";
import { identityFrom } from "../../sync/identity";
import { type Entry, sign } from "../../sync/record";

const CARD = { language: "en", title: "", asker: "", device: "", task: "", action: "", format: "text" };

export function history(create = {}) {
  const entries: Entry[] = [];
  const fold = new Fold();
  const clock = { now: 1000 };
  const device = (name: string) => {
    const { card, signer } = identityFrom(nodeCrypto, new TextEncoder().encode(name), name, "computer");
    let last: Entry | undefined;
    const write = (kind: string, ctl = {}, body = {}, parent: string | null = null) => {
      const position = {
        task: "0".repeat(16),
        author: card.key,
        seq: last ? last.seq + 1 : 0,
        prev: last?.hash ?? null,
      };
      last = sign(nodeCrypto, signer, { ...position, parent, at: clock.now, prevSig: last?.row.sig, kind, ctl, body });
      entries.push(last);
      fold.add([last]);
      return last;
    };
    /** An owner record, on the present head unless told otherwise. */
    const own = (kind: string, ctl = {}, body = {}, parent = state().head) => write(kind, ctl, body, parent);
    /** Cites a request as the owner would, and returns its answer. */
    const cite = ({ hash }: Entry) => {
      const request = state().pending.get(hash);
      own("cite", { request: hash, refused: request && objection(state(), request, clock.now) });
      return state().answers.get(hash);
    };
    const ask = (boundary = "run") => {
      own("reply", { calls: 1 }, { text: "", calls: [] });
      const ctl = {
        call: state().main.calls[0].id,
        tool: "bash",
        boundary,
        grantable: true,
        binding: "b",
        expires: clock.now + 100,
      };
      return own("ask", ctl, { card: CARD, inputs: [] }).hash;
    };
    return { key: card.key, request: write, own, cite, ask };
  };
  function state() {
    if (!fold.state) throw new Error("no first record");
    return fold.state;
  }
  const [laptop, desk, phone] = ["laptop", "desk", "phone"].map(device);
  const ctl = {
    nonce: "",
    owner: laptop.key,
    safe: false,
    readOnly: false,
    private: false,
    forbid: [],
    allow: [],
    ...create,
  };
  laptop.cite(laptop.request("create", ctl, { goal: "do the job", user: "u", folder: "/w" }));
  return { entries, state, clock, laptop, desk, phone };
}
