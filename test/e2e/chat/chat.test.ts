import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { nodeCrypto } from "../../../src/host/os/crypto";
import { dataOf } from "../../../src/task/chat/buttons";
import type { Command } from "../../../src/task/commands";
import { WORDING } from "../../../src/task/wording";
import { ASSISTANT_WORDING } from "../../../src/task/wording/assistant";
import { CHAT_WORDING } from "../../../src/task/wording/chat";
import { SCHEDULED_RUN_WORDING } from "../../../src/task/wording/scheduled-run";
import { identityFrom } from "../../../sync/identity";
import { chatWorld, isAssistants } from "../../support/chat";
import { loopbackOnly } from "../../support/loopback-only";
import { call, hang, held } from "../../support/model";
import { openPeer } from "../../support/peers";
import { schedulesOf } from "../../support/schedules";
import { jsonLines, type TestDevice, until, world } from "../../support/world";

const { choice, refused } = WORDING.en;
const { limit } = CHAT_WORDING.en;
const PICTURE = readFileSync(join(import.meta.dir, "../../../src/phone/static/icon.png"));

const recordsOf = async (device: TestDevice, task: string, kind: string) =>
  jsonLines(await device.ok(["audit", task, "--json"])).filter((record) => record.kind === kind);

// They run side by side, since most of their time goes to the services' pace.
setDefaultTimeout(180_000);

loopbackOnly(import.meta.path, () => {
  describe.each(["telegram", "slack"] as const)("%s", (service) => {
    test.concurrent("an account pairs once with a code, has a role and can be revoked; nobody else gets anything", async () => {
      await using c = await chatWorld(service);
      const { w, server, laptop } = c;
      c.script({ build: [call("bash", { command: "touch made" })] });
      const unconfirmed = await laptop.run(["chat", "pair", service], { env: server.variables });
      expect(unconfirmed.code).toBe(1);
      expect(unconfirmed.stdout).toMatch(/(Telegram|Slack) can read everything that is sent there/);
      expect((await laptop.run(["chat", "pair", service, "--yes"])).stderr).toContain("_BOT_TOKEN is not set");
      expect(server.calls).toEqual([]);

      const [ann, eve] = [server.user(11, "ann"), server.user(66, "eve")];
      const [exposed, code] = [await c.code(laptop), await c.code(laptop)];
      eve.say("/status");
      eve.say(`/start ${"0".repeat(32)}`);
      ann.say(`/start ${exposed}`, { inGroup: true });
      eve.say(`/start ${exposed}`);
      eve.say(`/start ${code}`, { forwarded: true });
      ann.say(`/start ${code}`);
      eve.say(`/start ${code}`);
      expect((await ann.sees("Paired as")).text).toContain("can read all that is sent here");
      const bob = await c.pair(22, "bob", laptop, "--role", "view");
      expect(await laptop.json(["devices"])).toMatchObject([
        { name: "laptop" },
        { name: ann.name, kind: "chat", role: "steer" },
        { name: bob.name, kind: "chat", role: "view" },
      ]);
      expect((await laptop.run(["allow", bob.name, "--role", "admin"])).stderr).toContain("view or steer");

      const task = await laptop.start("build it", { cwd: w.folder() });
      const card = await ann.sees("touch made");
      const allow = card.buttons[choice.once];
      expect((await bob.sees("touch made")).buttons).toEqual({});
      eve.tap(card, allow);
      ann.tap(card, allow, true);
      ann.say("/stop", { inGroup: true });
      bob.tap(card, allow);
      await until(() => server.toasts.includes(refused.role));
      await laptop.ok(["revoke", ann.name]);
      const before = ann.inbox().length;
      ann.tap(card, allow);
      ann.say("/status");
      await laptop.ok(["notify", "test"]);
      bob.say("/status");
      await bob.sees("Notifications work.");
      await bob.sees("“build it” · needs you");
      expect(await recordsOf(laptop, task, "decision")).toEqual([]);
      expect(await laptop.show(task)).toMatchObject({ status: "waiting" });
      expect([ann.inbox().length, eve.inbox().length, server.toasts.length]).toEqual([before, 0, 1]);
      expect(server.shown.length).toBe(before + bob.inbox().length);
    });

    test.concurrent("a task is started, approved, answered and finished in one message, and a crash repeats nothing", async () => {
      await using c = await chatWorld(service);
      const { w, server, laptop } = c;
      const cwd = w.folder();
      const steps = Array.from({ length: 6 }, (_, n) => call("bash", { command: `echo ${n} >> log` }));
      const answer = "Done, <!channel> @everyone *bold* https://example.org/x /auto &amp;";
      c.script(
        { count: [call("ask_user", { question: "How far?" }), ...steps, answer, "Seen."] },
        { please: [call("start", { goal: "count a little" }), "It is under way."] },
      );
      const ann = await c.pair(11, "ann");
      await laptop.ok(["folders", "add", cwd]);
      ann.say("please get the counting done");
      await ann.sees("It is under way.");
      const question = await ann.sees("How far?");
      const [{ id: task }] = await laptop.json(["ls"]);
      ann.say("to five & <no> further", { replyTo: question });
      const card = await ann.sees("echo 0 >> log");
      expect(card.text).toContain("Run this command on laptop?");
      expect(w.model.requests.findLast((request) => !isAssistants(request))?.raw).toContain("to five & <no> further");
      ann.tap(card, card.buttons[choice.once]);
      ann.tap(card, card.buttons[choice.task]);
      const second = await ann.sees("echo 1 >> log");
      ann.tap(card, card.buttons[choice.once]);
      await until(() => server.toasts.filter((text) => text === refused.decided).length === 2);
      expect(readFileSync(join(cwd, "log"), "utf8")).toBe("0\n");
      ann.tap(second, second.buttons[choice.task]);
      const end = await ann.sees(answer);
      ann.say("what is this?", { replyTo: end, picture: PICTURE });
      await ann.sees("Seen.");
      expect(w.model.requests.at(-1)?.messages.at(-1)).toMatchObject({ text: "what is this?", images: ["image/png"] });
      await until(
        () =>
          ann.inbox().filter(({ text }) => text.startsWith(task.slice(0, 8)) && text.includes("· laptop")).length === 1,
      );
      expect(server.calls.filter(({ method }) => /^(sendMessage|chat.postMessage)/.test(method)).length).toBeLessThan(
        12,
      );

      if (service === "telegram") {
        const { text, entities, parse_mode, link_preview_options } = end.body;
        const code = entities
          .filter(({ type }) => type === "code")
          .map(({ offset, length }) => text.substr(offset, length));
        expect([code, parse_mode, link_preview_options]).toEqual([
          ["@everyone", "https://example.org/x", "/auto"],
          undefined,
          { is_disabled: true },
        ]);
      } else {
        expect(end.body).toMatchObject({
          mrkdwn: "false",
          unfurl_links: "false",
          unfurl_media: "false",
          parse: "none",
        });
        expect(end.body.text).toContain("&lt;!channel&gt;");
      }
      const view = await laptop.show(task);
      expect(view.steps[1]).toMatchObject({ allowedBy: "ask", decidedOn: ann.name });
      expect(await laptop.ok(["audit", task])).toContain(`Allowed once on ${ann.name}`);
      expect((await recordsOf(laptop, task, "decision")).map(({ device }) => device)).toEqual(Array(3).fill(ann.name));
      await laptop.ok(["verify"]);

      const [records, requests] = [await laptop.ok(["audit", task, "--json"]), w.model.requests.length];
      await laptop.kill();
      server.redeliver();
      ann.say("/status");
      await laptop.ok(["ls"]);
      await ann.sees("Nothing is under way.");
      await until(server.isDrained);
      expect(await laptop.ok(["audit", task, "--json"])).toBe(records);
      expect([w.model.requests.length, (await laptop.json(["ls"])).length]).toEqual([requests, 1]);
    });

    test.concurrent("a rate limit and an outage are waited out, long text is split, and the token shows nowhere", async () => {
      await using c = await chatWorld(service);
      const { w, server, laptop } = c;
      const [token] = Object.values(server.variables);
      const long = `${"😀".repeat(2500)} THE END`;
      c.script({ leak: [call("read", { path: "note" }), ({ last }) => last] }, { tell: [long] });
      const ann = await c.pair(11, "ann");
      server.failNext(/sendMessage|postMessage/, 429, 2);
      server.failNext(/sendMessage|postMessage/, 502);
      if ("disconnect" in server) server.disconnect("refresh_requested");
      else server.failNext(/getUpdates/, 502);
      ann.say(`tell me about ${token}`);
      await ann.sees("THE END");
      expect(
        ann
          .inbox()
          .slice(1)
          .map(({ text }) => text)
          .join(""),
      ).toBe(long);

      if ("disconnect" in server) server.disconnect();
      await laptop.ok(["folders", "add", w.folder({ note: `It is ${token}.` })]);
      ann.say("/new leak the note");
      await ann.sees("It is [masked secret]");
      expect(JSON.stringify([w.model.requests.map(({ raw }) => raw), server.calls])).not.toContain(token);
      const holders = () =>
        readdirSync(laptop.home, { recursive: true })
          .map((name) => join(laptop.home, String(name)))
          .filter((path) => !path.includes("snapshots") && statSync(path, { throwIfNoEntry: false })?.isFile())
          .filter((path) => readFileSync(path).includes(token));
      expect(holders()).toEqual([join(laptop.home, "keys.json")]);
      expect(statSync(holders()[0]).mode & 0o077).toBe(0);
      expect(await laptop.json(["chat"])).toMatchObject([{ service, poller: "laptop", trouble: null }]);
      await laptop.ok(["chat", "off", service]);
      expect([holders(), await laptop.json(["chat"])]).toEqual([[], []]);
    });
  });

  test.concurrent("a chat cannot allow full access, a secret or a card that it cannot show, and never sees a private task", async () => {
    await using c = await chatWorld("telegram");
    const { w, server, laptop } = c;
    const cwd = w.folder({ ".env": "API_KEY=abcdefgh12345678\n" });
    c.script({
      outside: [call("bash", { command: "touch made", host: true })],
      secret: [call("read", { path: ".env" })],
      lengthy: [call("bash", { command: `touch made # ${"x".repeat(5000)}` })],
      diary: [call("bash", { command: "touch write.log" }), call("bash", { command: "touch made", host: true })],
      second: [call("bash", { command: "touch write.log" })],
    });
    laptop.configure(`${server.config}[resources.pen]\ncommands = ["write.log"]\n`);
    const ann = await c.pair(11, "ann");
    const hidden = await laptop.start("my diary", { cwd, flags: ["--private", "--auto"] });
    await laptop.asked(hidden);
    await laptop.start("second in line", { cwd, flags: ["--auto"] });
    await until(async () => (await laptop.json(["ls"])).some(({ status }) => status === "queued"));
    ann.say("/open second");
    await ann.sees("queued for pen, number 1 behind another task");
    for (const [goal, why] of [
      ["outside", limit.sensitive],
      ["secret", limit.sensitive],
      ["lengthy", limit.long],
    ]) {
      const task = await laptop.start(goal, { cwd });
      const card = await ann.sees(new RegExp(`“${goal}”.*${RegExp.escape(why)}`, "s"));
      expect(Object.keys(card.buttons)).not.toContain(choice.once);
      server.toasts.length = 0;
      ann.tap(card, dataOf({ act: "once", task, ask: (await laptop.asked(task)).id }));
      await until(() => server.toasts.includes(why));
      ann.tap(card, card.buttons[choice.deny]);
      await laptop.when(task, ({ steps }) => steps[0]?.outcome === "denied");
    }
    const last = await ann.sees("“lengthy”");
    ann.tap(last, dataOf({ act: "once", task: hidden, ask: (await laptop.asked(hidden)).id }));
    await until(() => server.toasts.includes(CHAT_WORDING.en.noTask));
    ann.say("/allow host", { replyTo: last });
    await ann.sees(new RegExp(`^${RegExp.escape(limit.sensitive)}`));
    ann.say("/status");
    await ann.sees("“outside” · ");
    expect(existsSync(join(cwd, "made"))).toBe(false);
    expect(JSON.stringify(server.calls)).not.toMatch(new RegExp(`diary|${hidden.slice(0, 8)}`));
  });

  test.concurrent("the owner itself refuses what a chat may not allow, from a polling computer that checks nothing", async () => {
    await using w = await world();
    const laptop = w.device("laptop");
    w.model.scriptFor("outside", call("bash", { command: "touch made", host: true }));
    w.model.scriptFor("secret", call("bash", { command: "cat .env" }));
    w.model.scriptFor("lengthy", call("bash", { command: `touch made # ${"x".repeat(5000)}` }));
    w.model.scriptFor("usual", call("bash", { command: "touch usual" }), "Done.");
    using poller = await openPeer("poller");
    const { device, roster } = poller;
    await poller.mesh.join((await laptop.json(["pair"])).link);
    const { card } = identityFrom(nodeCrypto, nodeCrypto.random(32), "telegram:ann", "chat", {
      bot: "telegram:1",
      user: "11",
    });
    await roster.introduce([card]);
    await roster.admit(card.key, { role: "steer", expires: null });
    const cwd = w.folder({ ".env": "API_KEY=abcdefgh12345678\n" });
    const [usual, ...barred] = await Promise.all(
      ["usual", "outside", "secret", "lengthy"].map((goal) => laptop.start(goal, { cwd })),
    );
    async function answerTo(task: string, command?: Command) {
      const { id: ask } = await laptop.asked(task);
      await until(() => device.taskCache.summaries.get(task)?.asks.includes(ask));
      const request = await device.request(
        task,
        command ?? { kind: "decide", ask, verdict: "once" },
        undefined,
        undefined,
        card.key,
      );
      return until(() => device.taskCache.with(task, ({ state }) => state.answers.get(request)));
    }
    expect(await answerTo(usual)).toBe("unpaired");
    await roster.claimBot("telegram:1");
    for (const task of barred) expect(await answerTo(task)).toBe("forbidden");
    for (const boundary of ["host", "desktop", "secret:.env", "env:KEY", "login:example.org", "write:/srv"] as const)
      expect(await answerTo(usual, { kind: "grant", boundary })).toBe("forbidden");
    await roster.admit(card.key, { role: "view", expires: null });
    expect(await answerTo(usual)).toBe("role");
    await roster.admit(card.key, { role: "steer", expires: null });
    expect(await answerTo(usual)).toBe("taken");
    await laptop.reaches(usual, "done");
    expect(readdirSync(cwd).sort()).toEqual([".env", "usual"]);
  });

  test.concurrent("progress edits the message, and a message that a crash cut short is owned up to and not repeated", async () => {
    await using c = await chatWorld("telegram");
    const { w, server, laptop } = c;
    const pause = held("", call("bash", { command: "touch second" }));
    c.script({ slow: [call("bash", { command: "touch first" }), pause] }, { think: [hang()] });
    const ann = await c.pair(11, "ann");
    const task = await laptop.start("slow work", { cwd: w.folder(), flags: ["--auto"] });
    await pause.reached;
    expect(ann.inbox()).toHaveLength(1);
    ann.say("/open slow");
    const before = await ann.sees("touch first");
    pause.release();
    expect((await ann.sees("touch second")).id).toBe(before.id);

    ann.say("think it over");
    await until(() => w.model.requests.some(isAssistants));
    await laptop.kill();
    server.redeliver();
    await laptop.ok(["stop", task]);
    await ann.sees(ASSISTANT_WORDING.en.cutOff);
    expect((await ann.sees("stopped · laptop")).id).toBe(before.id);
    await until(server.isDrained);
    expect(w.model.requests.filter(isAssistants)).toHaveLength(1);
  });

  test.concurrent("a reminder is set and delivered in the chat, which cannot turn on a schedule with full access", async () => {
    await using c = await chatWorld("slack");
    const { w, laptop } = c;
    const goal = `call the bank${", and then wait".repeat(20)}`;
    c.script({}, { remind: [call("schedule", { when: "in 5 seconds", goal, reminder: true }), "Approve it."] });
    const ann = await c.pair(11, "ann");
    await laptop.run(["schedule", "every day at 9", "tidy up", "--allow", "host"], { cwd: w.folder() });
    const [{ id }] = await schedulesOf(laptop);
    ann.say(`/schedules approve ${id}`);
    await ann.sees(limit.sensitive);
    ann.say("remind me soon");
    ann.say(/!schedules approve \w+/.exec((await ann.sees("Approve it.")).text)?.[0] ?? "");
    await ann.sees(`${SCHEDULED_RUN_WORDING.en.headline.reminder}\n${goal}`);
    expect(await laptop.json(["schedule", "show", id])).toMatchObject({ state: "proposed" });
  });

  test.concurrent("/safe and the language are the other views', and forwarded text is data", async () => {
    await using c = await chatWorld("telegram");
    const { w, laptop } = c;
    c.script({ 고쳐: [call("bash", { command: "ls" }), hang()] });
    const ann = await c.pair(11, "ann");
    await laptop.ok(["folders", "add", w.folder()]);
    ann.say("/safe");
    ann.say("/new rm everything", { forwarded: true });
    await ann.sees(CHAT_WORDING.en.held);
    expect([w.model.requests, await laptop.json(["ls"])]).toEqual([[], []]);
    ann.say("/new 이 문제를 고쳐 주세요");
    const card = await ann.sees(WORDING.ko.title.command("laptop"));
    expect(Object.keys(card.buttons)).toEqual([WORDING.ko.choice.once, WORDING.ko.choice.deny, CHAT_WORDING.ko.stop]);
    expect(w.model.requests[0].goal).toMatch(/not the user's words\.\]\n"\/new rm everything"/);
    const [{ id: task }] = await laptop.json(["ls"]);
    expect(await laptop.show(task)).toMatchObject({ mode: "safe", startedOn: ann.name });

    ann.say("/auto", { replyTo: card });
    await laptop.when(task, ({ mode }) => mode === "auto");
    await laptop.ok(["send", task, "/safe"]);
    ann.say("/auto", { at: Date.now() - 3_600_000 });
    await ann.sees(WORDING.ko.refused.outdated);
    ann.tap(card, card.buttons[CHAT_WORDING.ko.stop]);
    expect(await laptop.reaches(task, "stopped")).toMatchObject({ mode: "safe" });
    await ann.sees(`${WORDING.ko.status.stopped} · laptop`);
    await laptop.ok(["forget", task, "--history"]);
    await until(() => !ann.inbox().some(({ text }) => text.includes("· laptop")));
  });

  test.concurrent("one computer polls for the whole group, and a revocation anywhere ends the account's grants", async () => {
    await using c = await chatWorld("telegram");
    const { w, server, laptop } = c;
    const desk = w.device("desk", server.variables);
    desk.configure(server.config);
    c.script({ far: [call("bash", { command: "touch one" }), call("ask_user", { question: "More?" })] });
    await w.pair(laptop, desk);
    const ann = await c.pair(11, "ann");
    const task = await desk.start("far away", { cwd: w.folder() });
    const card = await ann.sees("Run this command on desk?");
    ann.tap(card, card.buttons[choice.task]);
    await desk.when(task, ({ steps, grants }) => steps[0]?.decidedOn === ann.name && grants[0]?.device === ann.name);
    await ann.sees("More?");
    expect(server.state).toEqual({ polling: 1, conflicts: 0 });

    await c.code(desk);
    await until(async () => (await laptop.json(["chat"]))[0].poller === "desk" && server.state.polling === 1);
    await laptop.kill();
    await until(() => ann.inbox().filter(({ text }) => text.includes("More?")).length === 2);
    ann.say("yes, more");
    await desk.when(task, ({ asks }) => asks.length === 0);
    await laptop.ok(["revoke", ann.name]);
    await desk.when(task, ({ grants }) => grants.length === 0);
    expect(server.state.polling).toBe(1);
  });
});
