import { expect, test } from "bun:test";
import { hadInput } from "../../../src/host/desktop/display";
import { desktop } from "../../support/desktop";
import { act } from "../../support/desktop-programs";
import { call } from "../../support/model";
import { openPeer } from "../../support/peers";
import { pairPhone } from "../../support/phone";
import { openTerminal } from "../../support/terminal";
import { BINARY, until, world } from "../../support/world";

const imageIn = (raw: string) => Buffer.from([...raw.matchAll(/"data":"([^"]+)"/g)].at(-1)?.[1] ?? "", "base64");

test("Ctrl+S attaches the screen to the next input only, without baton's own window", async () => {
  await using w = await world();
  await using screen = await desktop(w);
  const laptop = w.device("laptop", { DISPLAY: screen.DISPLAY });
  screen.open(["xterm", "-T", "problem", "-e", "echo Something is wrong; sleep 600"]);
  await screen.windowNamed("problem");
  w.model.scriptFor("look", act("screenshot", { wait: 0.5 }), "Seen.");
  await laptop.ok(["run", "look", "--allow", "desktop"]);
  const bare = imageIn(w.model.requests[1].raw);

  w.model.scriptFor("why", "Because.", "Yes.");
  const xterm = screen.open(["xterm", "-T", "baton", "-geometry", "+0+0", "-bg", "red", "-e", BINARY], laptop.env);
  const own = await screen.windowNamed("baton");
  await until(() => screen.run("xdotool", "getactivewindow") === own);
  const ui = await until(() => screen.run("pgrep", "-P", String(xterm.pid)));
  await until(() => screen.run("stty", "-F", `/proc/${ui}/fd/0`).includes("-icanon"));
  screen.run("xdotool", "keydown", "ctrl+s");
  await until(() => !screen.run("xdotool", "search", "--onlyvisible", "--name", "baton"), "the window to hide");
  screen.run("xdotool", "keyup", "ctrl+s", "key", "w", "h", "y", "Return");
  const { raw, messages } = await until(() => w.model.requests[2]);
  expect(messages).toMatchObject([{ text: "why", images: ["image/png"] }]);
  expect(imageIn(raw).equals(bare)).toBe(true);

  await until(() => screen.run("xdotool", "getactivewindow") === own);
  screen.run("xdotool", "key", "s", "u", "r", "e", "Return");
  expect((await until(() => w.model.requests[3])).messages.at(-1)).toMatchObject({ text: "sure", images: [] });
});

test("a phone shows thumbnails and attaches the screen, but decides nothing here while a task types", async () => {
  await using w = await world();
  await using screen = await desktop(w);
  const laptop = w.device("laptop", { DISPLAY: screen.DISPLAY });
  screen.open(["xterm", "-T", "app", "-e", "echo Something is wrong; cat >/dev/null"]);
  await screen.windowNamed("app");
  w.model.scriptFor("look", act("screenshot"), "Seen.", call("bash", { command: "touch a" }), "Done.");
  w.model.scriptFor("typist", act("type", { text: "typing\n".repeat(2800) }));
  const task = await laptop.start("look", { flags: ["--allow", "desktop"] });
  await laptop.reaches(task, "done");

  await using phone = await pairPhone(w, laptop);
  await phone.follow("look");
  await phone.page.waitForFunction(() => document.querySelector<HTMLImageElement>(".thumbnail img")?.naturalWidth);
  await phone.tap("Attach the computer's screen");
  await phone.page.locator(".composer .chip").waitFor();
  await phone.send("And now?");
  const ask = await laptop.asked(task);
  expect(w.model.requests[2].messages.at(-1)).toMatchObject({ text: "And now?", images: ["image/png"] });

  const typist = await laptop.start("typist", { flags: ["--allow", "desktop"] });
  await until(() => hadInput(screen.DISPLAY));
  await phone.tap("Allow once");
  await phone.sees("A task is using the computer's mouse");
  expect((await laptop.asked(task)).id).toBe(ask.id);
  await laptop.ok(["stop", typist]);
  await until(() => !hadInput(screen.DISPLAY));
  await phone.tap("Allow once");
  await laptop.reaches(task, "done");
  await phone.page.getByText("A task is using the computer's mouse").waitFor({ state: "detached" });
});

test("a device that may only view is not given the screen", async () => {
  await using w = await world();
  await using screen = await desktop(w, { manager: false });
  const laptop = w.device("laptop", { DISPLAY: screen.DISPLAY });
  const ask = async (role: string) => {
    using peer = await openPeer(role, { kind: "phone" });
    await peer.mesh.join((await laptop.json(["pair", "--role", role])).link);
    return await peer.call("screen");
  };
  expect(await ask("steer")).toMatchObject({ type: "image/png" });
  await expect(ask("view")).rejects.toThrow("may only view");
});

test("the assistant sees an attached screen once, and the task that it starts gets it and queues for the desktop", async () => {
  await using w = await world();
  await using screen = await desktop(w, { manager: false });
  const laptop = w.device("laptop", { DISPLAY: screen.DISPLAY });
  w.model.scriptFor("holder", act("screenshot"), call("ask_user", { question: "Go on?" }));
  const holder = await laptop.start("holder", { flags: ["--allow", "desktop"] });
  await laptop.asked(holder);
  w.model.scriptFor("mend", call("start", { goal: "close the dialog", needs: "desktop" }), "Started.", "Seen.");
  w.model.scriptFor("close the dialog", act("click", { x: 9, y: 9 }));
  const last = (goal: string) => w.model.requests.findLast((request) => request.goal.includes(goal))?.messages ?? [];

  await using ui = openTerminal(laptop, w.folder());
  await ui.shows(/holder/);
  ui.type("/assistant\r\x13mend this\r");
  await ui.shows(new RegExp(`queues for desktop behind ${holder.slice(0, 8)}[^]*Started\\.`));
  expect(last("mend")[0]).toMatchObject({ text: "mend this", images: ["image/png"] });
  const { id } = (await laptop.json(["ls"])).find(({ goal }) => goal === "close the dialog");
  await laptop.ok(["approve", (await laptop.asked(id)).id]);
  await laptop.reaches(id, "queued");
  expect(last("close the dialog").flatMap(({ images }) => images)).toEqual(["image/png"]);

  w.model.scriptFor("what is this", "A desktop.");
  await using phone = await pairPhone(w, laptop);
  await phone.follow("Assistant");
  await phone.tap("Attach the computer's screen");
  await phone.page.locator(".composer .chip").waitFor();
  await phone.send("what is this");
  await phone.sees("A desktop.");
  expect(last("what is this")).toMatchObject([{ images: ["image/png"] }]);
});
