/** Comparing a task's tools before and after a handoff. */
import { expect, test } from "bun:test";
import { toolObjection } from "../../src/task/view/environment-change";
import { history } from "../support/history";

test("a tool that only shares a name is not substituted, and one that was used must be there", () => {
  const { laptop, phone, state } = history();
  const at = (...tools: [name: string, provider: string][]) => ({
    ...{ workspace: "/w", system: "linux", account: "u", sandbox: null, model: null },
    tools: tools.map(([name, provider]) => ({ name, provider })),
  });
  laptop.own("environment", {}, at(["query", "mcp:prod"], ["spare", "baton"]));
  expect(toolObjection(state(), at())).toBeUndefined();
  expect(toolObjection(state(), at(["query", "mcp:test"]))).toContain(
    "comes from mcp:test, and the task's from mcp:prod",
  );
  laptop.own("reply", { calls: 1 }, { text: "", calls: [] });
  const ctl = {
    call: state().main.calls[0].id,
    tool: "query",
    boundaries: ["read"],
    binding: "b",
    warrant: { by: "default" },
  };
  laptop.own("intent", ctl, { title: "" });
  expect(toolObjection(state(), at(["spare", "baton"]))).toContain("lacks the tool query");
  expect(toolObjection(state(), at(["query", "mcp:prod"]))).toBeUndefined();

  phone.own("seize", {}, {});
  phone.own("environment", {}, { ...at(), system: "browser" });
  expect(state().term.owner).toBe(phone.key);
  expect(toolObjection(state(), at(["query", "mcp:test"]), true)).toContain("the task's from mcp:prod");
});
