import { expect, test } from "bun:test";
import { includedFor } from "../../src/task/policy/in-advance";
import { history } from "../support/history";

type History = ReturnType<typeof history>;

const grantsOf = ({ state }: History) => state().trust.grants.map(({ boundary, from }) => `${boundary} ${from.kind}`);
const ask = ({ laptop, desk, phone, state }: History, allow?: string[], body = {}) =>
  laptop.cite(phone.request("handoff", { to: desk.key, term: state().term.opened.hash, now: false, allow }, body));

function move({ laptop, desk }: History) {
  const offer = laptop.own("offer", { to: desk.key }).hash;
  laptop.cite(desk.request("accept", { offer }));
  laptop.own("release", { offer });
  desk.own("claim");
}

test("grants given with a handoff begin on the target, and the others lapse", () => {
  const h = history({ allow: ["network", "edit"] });
  ask(h, ["run"]);
  expect(grantsOf(h)).toEqual(["network create", "edit create"]);
  move(h);
  expect([grantsOf(h), h.state().term.lapsed]).toEqual([["run handoff"], ["network"]]);
  h.laptop.own("seize");
  expect(grantsOf(h)).toEqual([]);
});

test("a handoff that failed or was overtaken by a takeover gives no grant", () => {
  for (const isWithdrawn of [true, false]) {
    const h = history();
    ask(h, ["run"]);
    if (isWithdrawn) h.laptop.own("withdraw");
    h.desk.own("seize");
    expect(grantsOf(h)).toEqual([]);
  }
});

test("a standby's grants hold for that device alone, by handoff or by takeover", () => {
  const named = () => {
    const h = history();
    h.laptop.own("standby", { device: h.desk.key, allow: ["run"] });
    return h;
  };
  const [handed, taken, other, renamed] = [named(), named(), named(), named()];
  expect(grantsOf(handed)).toEqual([]);
  ask(handed, ["network"]);
  move(handed);
  taken.desk.own("seize");
  other.phone.own("seize");
  renamed.laptop.own("standby", { device: renamed.desk.key });
  renamed.desk.own("seize");
  expect([handed, taken, other, renamed].map(grantsOf)).toEqual([
    ["run standby", "network handoff"],
    ["run standby"],
    [],
    [],
  ]);
});

test("what the user takes back or forbids meanwhile is not granted there", () => {
  const h = history({ allow: ["sign"] });
  h.laptop.own("standby", { device: h.desk.key, allow: ["sign"] });
  h.laptop.cite(h.phone.request("ungrant", { boundary: "sign" }));
  ask(h, ["run", "network", "edit"]);
  h.laptop.cite(h.phone.request("mode", { mode: "ask", saw: h.state().trust.mark }));
  h.laptop.cite(h.phone.request("restrict", { readOnly: false, forbid: ["network"] }));
  move(h);
  expect(grantsOf(h)).toEqual(["edit handoff"]);
});

test("a handoff whose grant could not hold is refused", () => {
  expect(ask(history({ forbid: ["network"] }), ["network:example.com"])).toBe("forbidden");
  expect(ask(history({ safe: true }), ["run"])).toBe("forbidden");
  expect(ask(history(), ["write:../x"])).toBe("relative");
});

test("patterns for files count only for the device that they were given for", () => {
  const h = history();
  h.laptop.own("standby", { device: h.phone.key }, { include: ["*.pem"] });
  ask(h, ["secret:app/.env"], { include: ["data/"] });
  const patterns = [h.desk, h.phone, h.laptop].map(({ key }) => includedFor(h.state(), key));
  expect(patterns).toEqual([["/app/.env", "data/"], ["*.pem"], []]);
});
