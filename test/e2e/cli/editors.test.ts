import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { editorOn } from "../../support/editor";
import { reference } from "../../support/mcp-settings";
import { call, fail, held } from "../../support/model";
import { until, world } from "../../support/world";

const edit = (old: string, fresh: string) => call("edit", { path: "a.txt", old, new: fresh });

test("a session is a task: it takes files and images, shows diffs and output, and can be listed and loaded", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo({ "a.txt": "one\ntwo\n", ".claude/commands/greet.md": "Say hello." });
  using editor = await editorOn(laptop);
  const session = await editor.open(cwd);
  const { availableCommands } = await until(() => editor.all("available_commands_update")[0]);
  expect(availableCommands.map(({ name }) => name)).toEqual(expect.arrayContaining(["handoff", "greet"]));

  w.model.script(edit("two", "2"), edit("one", "1"), call("bash", { command: "echo '```' > b; cat b" }), "All done.");
  const data = readFileSync(join(import.meta.dir, "../../../src/phone/static/icon.png"), "base64");
  const turn = session.prompt(
    "Number",
    { type: "resource_link", name: "a.txt", uri: `file://${cwd}/a.txt` },
    { type: "resource", resource: { uri: `file://${cwd}/my%20notes.md#L1:2`, text: "not saved yet" } },
    { type: "image", mimeType: "image/png", data },
  );
  const first = await editor.asked();
  const path = join(cwd, "a.txt");
  expect(first.toolCall.content[0]).toEqual({ type: "diff", path, oldText: "one\ntwo\n", newText: "one\n2\n" });
  expect(first.options.map(({ kind }) => kind)).toEqual(["allow_once", "allow_always", "reject_once"]);
  first.choose("task");
  (await editor.asked()).choose("once");
  expect(await turn).toBe("end_turn");
  expect(readFileSync(path, "utf8")).toBe("1\n2\n");
  expect(w.model.requests[0].goal).toMatch(/^Number @a.txt @my notes.md#L1:2\n.*not saved yet/s);
  expect(w.model.requests[0].messages.flatMap(({ images }) => images)).toEqual(["image/png"]);
  const shown = [
    { kind: "edit", status: "completed", locations: [{ path }] },
    { kind: "edit", status: "completed", content: [{ type: "diff", oldText: "one", newText: "1" }] },
    { kind: "execute", status: "completed", content: [{ content: { text: "````\n```\n````" } }] },
  ];
  expect([editor.calls(), editor.text(), editor.text("user_message_chunk")]).toMatchObject([shown, "All done.", ""]);
  expect(await editor.close()).toBe(0);

  await laptop.kill();
  using later = await editorOn(laptop);
  expect((await later.agent.request("session/list", { cwd })).sessions).toMatchObject([{ sessionId: session.id, cwd }]);
  expect((await later.agent.request("session/list", { cwd: w.folder() })).sessions).toEqual([]);
  const load = (sessionId: string) => later.agent.request("session/load", { sessionId, cwd, mcpServers: [] });
  await load(session.id);
  expect(later.calls()).toMatchObject(shown);
  expect([later.text("user_message_chunk"), later.text()]).toEqual([
    expect.stringMatching(/^Number/),
    expect.stringMatching(/All done\.$/),
  ]);
  await expect(load("0123456789abcdef")).rejects.toMatchObject({ code: -32002 });
});

test("an approval on another device withdraws the editor's request, and the session follows a handoff", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  using editor = await editorOn(laptop);
  const session = await editor.open(w.repo({ "a.txt": "one\n" }));
  w.model.script(edit("one", "two"), "Changed.", edit("two", "three"), "Left.", "Heard.");
  const turn = session.prompt("Count");
  const request = await editor.asked();
  await desk.ok(["approve", (await desk.asked(session.id)).id]);
  expect([await turn, request.signal.aborted]).toEqual(["end_turn", true]);
  request.choose("deny");
  expect(editor.text()).toMatch(/Allowed once on desk.*Changed\.$/s);

  expect(await session.prompt("/handoff desk")).toBe("end_turn");
  const next = session.prompt("Go on");
  const there = await editor.asked();
  expect(there.toolCall.content.at(-1).content.text).toContain("desk");
  there.choose("deny");
  await next;
  expect(editor.calls().map(({ status }) => status)).toEqual(["completed", "failed"]);
  await desk.ok(["send", session.id, "From the desk"]);
  await until(() => editor.text().endsWith("Heard."));
  expect(editor.text("user_message_chunk")).toBe("From the desk");
  expect((await laptop.show(session.id)).owner).toBe("desk");
});

test("cancel cuts a command or an ask and keeps the mode, and a question or a failure ends the turn", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  using editor = await editorOn(laptop);
  const session = await editor.open(w.repo());
  await session.setMode("auto");
  w.model.script(
    call("bash", { command: "echo begun; sleep 600" }),
    call("bash", { command: `: ${"x".repeat(300)}\ntrue`, host: true }),
    call("ask_user", { question: "Which *one*?" }),
    [fail(400), "Blue it is."],
    "Again.",
  );
  const running = session.prompt("Wait");
  await until(() => editor.calls()[0]?.content[0]?.content.text.includes("\nbegun"));
  await session.cancel();
  expect([await running, editor.calls()[0].status]).toEqual(["cancelled", "failed"]);

  const asking = session.prompt("Try");
  const request = await editor.asked();
  expect(request.toolCall.title).toEndWith("xxx ⏎ true");
  await session.cancel();
  expect([await asking, request.signal.aborted]).toEqual(["cancelled", true]);
  expect(await laptop.show(session.id)).toMatchObject({ mode: "auto", asks: [] });

  expect(await session.prompt("Ask me")).toBe("end_turn");
  expect(editor.text()).toEndWith("Which \\*one\\*?\n\n");
  await expect(session.prompt("Blue")).rejects.toThrow("/resume");
  await session.prompt("/resume");
  expect(w.model.requests.at(-1)?.last).toBe("The user answered: Blue");

  await laptop.kill();
  await session.prompt("Still there?");
  expect(editor.text().match(/Blue it is\.|Again\./g)).toEqual(["Blue it is.", "Again."]);
});

test("plan mode ends in a request, the checklist is the editor's plan, and the editor's servers are tools", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  using editor = await editorOn(laptop);
  const env = [{ name: "API_KEY", value: "the-editors-own-key-123" }];
  const session = await editor.open(w.repo(), [{ name: "my tools", env, ...reference("everything") }]);
  await editor.agent.request("session/set_config_option", { sessionId: session.id, configId: "mode", value: "plan" });
  const pause = held("Finished.");
  w.model.script(
    call("plan", { plan: "1. Look around" }),
    call("checklist", { items: [{ text: "Look around", status: "doing" }] }),
    call("mcp__my-tools__get-env"),
    pause,
  );
  const turn = session.prompt("Explore");
  const plan = await editor.asked();
  expect(plan.toolCall).toMatchObject({ kind: "switch_mode", content: [{ content: { text: "1. Look around" } }, {}] });
  plan.choose("task");
  (await editor.asked()).choose("once");
  await pause.reached;
  expect(editor.all("plan")).toMatchObject([{ entries: [{ content: "Look around", status: "in_progress" }] }]);
  expect(editor.all("current_mode_update").map(({ currentModeId }) => currentModeId)).toEqual(["plan", "auto"]);
  expect(w.model.requests.at(-1)?.last).toContain('"API_KEY": "[masked secret]"');

  // The task outlives the editor.
  const [ended] = await Promise.allSettled([turn, editor.close()]);
  expect(ended.status).toBe("rejected");
  pause.release();
  await laptop.reaches(session.id, "done");
});

test("with no model, a new session says how to set one up", async () => {
  await using w = await world();
  using editor = await editorOn(w.device("laptop", { BATON_MODEL: "anthropic/any", ANTHROPIC_API_KEY: "" }));
  const refusal = { code: -32000, message: expect.stringContaining("baton setup") };
  await expect(editor.open(w.folder())).rejects.toMatchObject(refusal);
});
