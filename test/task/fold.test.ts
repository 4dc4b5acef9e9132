import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { Fold } from "../../src/task/fold/fold";
import { languageOf } from "../../src/task/language";
import { holds, mayExecute, nextMove } from "../../src/task/ownership";
import { GRANT_IDLE_MS, modeOf } from "../../src/task/policy/policy";
import { MASK, Masker } from "../../src/task/policy/secrets";
import { statusOf } from "../../src/task/state";
import { viewOf } from "../../src/task/view/view";
import { history } from "../support/history";

type History = ReturnType<typeof history>;

/** Takes a handoff from laptop to desk as far as the offer. */
function offered({ laptop, desk, phone, state }: History) {
  laptop.cite(phone.request("handoff", { to: desk.key, term: state().term.opened.hash, now: false }));
  return laptop.own("offer", { to: desk.key }).hash;
}

test("through a handoff at most one device may execute, and nothing approved carries over", () => {
  const h = history({ allow: ["run"] });
  const { laptop, desk, state } = h;
  const executors = () => [laptop, desk].filter(({ key }) => mayExecute(state(), key));
  const ask = laptop.ask("network");
  const late = desk.request("decision", { ask, verdict: "task" });
  expect(executors()).toEqual([laptop]);
  const offer = offered(h);
  expect([executors(), nextMove(state(), desk.key)]).toEqual([[], "answer"]);
  laptop.cite(desk.request("accept", { offer }));
  expect([executors(), nextMove(state(), laptop.key)]).toEqual([[], "release"]);
  laptop.own("release", { offer });
  expect([executors(), nextMove(state(), desk.key)]).toEqual([[], "claim"]);
  desk.own("claim");
  expect([executors(), state().trust.grants, desk.cite(late)]).toEqual([[desk], [], "stale"]);
});

test("records written without the right to are no part of the chain", () => {
  const h = history();
  const { laptop, desk, phone, state } = h;
  const isIgnored = (write: () => unknown) => {
    const { head } = state();
    write();
    return state().head === head;
  };
  expect(isIgnored(() => desk.own("halt", { as: "done" }))).toBe(true);
  const offer = offered(h);
  expect(isIgnored(() => laptop.own("intent", { call: "x" }))).toBe(true);
  expect(isIgnored(() => desk.own("claim"))).toBe(true);
  laptop.own("release", { offer });
  expect(isIgnored(() => laptop.own("withdraw"))).toBe(true);
  expect(isIgnored(() => phone.own("claim"))).toBe(true);
  expect(nextMove(state(), desk.key)).toBeUndefined();
});

test("a task taken over before its first owner saw it starts paused, with no grant", () => {
  const { entries, desk } = history({ allow: ["run"] });
  const [create] = entries;
  const seize = desk.own("seize", {}, {}, create.hash);
  const fold = new Fold();
  fold.add([create, seize, desk.own("cite", { request: create.hash })]);
  expect(fold.state).toMatchObject({ phase: "paused", trust: { grants: [] }, term: { owner: desk.key } });
});

test("a withdrawn offer leaves the task running where it was", () => {
  const h = history();
  const offer = offered(h);
  h.laptop.cite(h.desk.request("decline", { offer }));
  expect(nextMove(h.state(), h.laptop.key)).toBe("withdraw");
  h.laptop.own("withdraw");
  expect(mayExecute(h.state(), h.laptop.key)).toBe(true);
});

test("any order and batching of the same records gives the same state, racing takeovers included", () => {
  const h = history();
  const { laptop, desk, phone, state } = h;
  laptop.cite(phone.request("input", { saw: null }, { text: "more" }));
  laptop.cite(phone.request("decision", { ask: laptop.ask(), verdict: "task" }));
  const { head } = state();
  const lost = laptop.own(
    "intent",
    { call: state().main.calls[0].id, tool: "bash", warrant: { by: "default" } },
    { title: "late" },
  );
  const seizes = [desk, phone].map((device) => device.own("seize", {}, {}, head));
  laptop.own("halt", { as: "done" }, {}, lost.hash);
  const winner = seizes.toSorted((a, b) => (a.hash < b.hash ? -1 : 1))[0].author;
  expect([state().term.owner, statusOf(state()), holds(state(), laptop.key)]).toEqual([winner, "paused", false]);

  const view = (fold: Pick<Fold, "state">) => fold.state && viewOf(fold.state, { self: "", devices: [] }, 0);
  const expected = view({ state: state() });
  expect(expected?.abandoned).toMatchObject([{ title: "late" }]);
  const orders = fc.shuffledSubarray(h.entries, { minLength: h.entries.length });
  const converges = fc.property(orders, fc.integer({ min: 1, max: 5 }), (order, size) => {
    const fold = new Fold();
    for (let start = 0; start < order.length; start += size) fold.add(order.slice(start, start + size));
    expect(view(fold)).toEqual(expected);
  });
  fc.assert(converges, { seed: 1, numRuns: 300 });
});

test("the first decision cited wins, and an expired ask takes none", () => {
  const { laptop, desk, phone, clock } = history();
  const ask = laptop.ask();
  const [allow, deny] = [
    desk.request("decision", { ask, verdict: "once" }),
    phone.request("decision", { ask, verdict: "deny" }),
  ];
  expect([laptop.cite(deny), laptop.cite(allow)]).toEqual(["taken", "decided"]);
  const slow = phone.request("decision", { ask: laptop.ask(), verdict: "once" });
  clock.now += 100;
  expect(laptop.cite(slow)).toBe("lapsed");
});

test("a request written before a tightening cannot undo it", () => {
  const { laptop, desk, phone, state, clock } = history();
  const auto = phone.request("mode", { mode: "auto", saw: state().trust.mark });
  const input = phone.request("input", { saw: null }, { text: "go on" });
  laptop.cite(desk.request("mode", { mode: "safe", saw: state().trust.mark }));
  laptop.cite(desk.request("stop"));
  laptop.own("halt", { as: "stopped" });
  expect([laptop.cite(auto), modeOf(state().trust, clock.now)]).toEqual(["outdated", "safe"]);
  expect([laptop.cite(input), statusOf(state())]).toEqual(["taken", "stopped"]);
});

test("a grant outlives the end of a task, but not an idle day", () => {
  const { laptop, phone, state, clock } = history({ allow: ["run"] });
  const modeAfter = (idleMs: number) => {
    laptop.own("halt", { as: "done" });
    clock.now += idleMs;
    laptop.cite(phone.request("input", { saw: null }, { text: "again" }));
    return [statusOf(state()), modeOf(state().trust, clock.now)];
  };
  expect(modeAfter(GRANT_IDLE_MS - 1)).toEqual(["running", "auto"]);
  expect(modeAfter(GRANT_IDLE_MS)).toEqual(["running", "ask"]);
});

test.each([
  ["src/app.ts의 failing test를 고쳐줘", "en", "ko"],
  ["고쳐줘".normalize("NFD"), "en", "ko"],
  ["请修复 npm test 的错误", "en", "zh"],
  ["ok", "ko", "ko"],
  ["`npm run build --prod`", "zh", "zh"],
  ["now do it in English", "ko", "en"],
  ['rename the label to "안녕"', "en", "en"],
] as const)("%s after %s is %s", (message, before, language) => {
  expect(languageOf(message, before)).toBe(language);
});

test("a secret is masked however its stream is cut", () => {
  const masker = new Masker();
  masker.learn(["abab-secret", "short"]);
  const pieces = fc.array(fc.constantFrom("ab", "a", "b", "-sec", "ret", "abab-secret", "short", " "), {
    maxLength: 30,
  });
  const masks = fc.property(pieces, (parts) => {
    const stream = masker.stream();
    const whole = parts.map((part) => stream.push(part)).join("") + stream.end();
    expect(whole).toBe(parts.join("").replace(/abab-secret|^short$/g, MASK));
  });
  fc.assert(masks, { seed: 1, numRuns: 2000 });
});

test("a device that only a losing branch named is still a party, so that it hears of the loss", () => {
  for (const name of ["standby", "handoff"]) {
    const { laptop, desk, phone, state } = history();
    const { head, term } = state();
    if (name === "standby") laptop.own("standby", { device: phone.key, auto: true });
    else laptop.cite(laptop.request("handoff", { to: phone.key, term: term.opened.hash, now: false }));
    desk.own("seize", {}, {}, head);
    expect(state()).toMatchObject({ term: { owner: desk.key }, handoffs: [] });
    expect(state().parties).toEqual([laptop.key, desk.key, phone.key].sort());
  }
});
