import { expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { call, held } from "../../support/model";
import { ctrl, KEY, openTerminal } from "../../support/terminal";
import { BINARY, world } from "../../support/world";

test("lines typed before the program has started are entered, once each", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script("Heard.");
  for (const args of [[], ["--safe"]]) {
    await using ui = openTerminal(laptop, w.folder(), args);
    ui.type("/read-only\r먼저 hello\r");
    await ui.shows("Heard.");
    expect(w.model.requests.at(-1)?.goal).toBe("먼저 hello");
  }
  await using closing = openTerminal(laptop, w.folder());
  closing.type(ctrl("d"));
  expect(await closing.child.exited).toBe(0);
});

test("a command's output goes with the next line, quoted as data, unless the user keeps it back", async () => {
  await using w = await world();
  w.model.script("First.", "Second.", "Third.");
  const sent = () => JSON.stringify(w.model.requests.at(-1)?.messages.at(-1));
  await using ui = openTerminal(w.device("laptop"), w.repo());
  ui.enter("!echo broken-$((6 * 7)); exit 3");
  await ui.shows(/✗ \$ echo broken.*\n {4}broken-42[\s\S]*── \+ \$ echo/);
  ui.enter("fix that");
  await ui.shows("First.");
  expect(sent()).toMatch(/fix that.*not the user's words.*broken-42.*exit status 3/);

  ui.enter("!!echo kept-$((1 + 1))");
  ui.enter("!seq 5000");
  await ui.shows("    5000");
  ui.enter("!echo dropped-$((1 + 2))");
  await ui.shows("    dropped-3");
  ui.enter("\x7fand this");
  await ui.shows("Second.");
  expect(sent()).toMatch(/4999.*5000.*saved as/);
  expect(sent()).not.toMatch(/kept-2|dropped-3|broken-42/);

  ui.enter("!echo elsewhere-$((2 + 2))");
  await ui.shows("    elsewhere-4");
  ui.type("/new\ranother task\r");
  await ui.shows(/› another task[\s\S]*First\./);
  expect(sent()).not.toContain("elsewhere");
});

test("a question is answered as soon as it shows, also with a pasted picture", async () => {
  await using w = await world();
  const png = Uint8Array.fromBase64(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  );
  const reader = '#!/bin/sh\ncat "$(dirname "$0")/picture"\n';
  const bin = w.folder({ picture: png, xclip: reader, pngpaste: reader });
  for (const name of ["xclip", "pngpaste"]) chmodSync(join(bin, name), 0o755);
  w.model.script(call("ask_user", { question: "Which?" }), call("ask_user", { question: "Like what?" }), "Seen.");
  const env = { PATH: `${bin}:${process.env.PATH}` };
  await using ui = openTerminal(w.device("laptop"), w.repo(), ["ask me"], BINARY, { env });
  await ui.shows("Which?");
  ui.enter("the first");
  await ui.shows("Like what?");
  ui.enter(`${ctrl("v")}like this`);
  await ui.shows("Seen.");
  expect(JSON.stringify(w.model.requests.at(-1)?.messages)).toMatch(/like this.*image/);
});

test("the line after a refused command stands alone, and input is revised until it is used", async () => {
  await using w = await world();
  const thinking = held("Thinking", call("list"));
  w.model.script(thinking, "Done.");
  await using ui = openTerminal(w.device("laptop"), w.repo(), ["work"]);
  await ui.shows("Thinking");
  ui.enter("/saef");
  await ui.shows("There is no /saef");
  ui.enter("/safe");
  await ui.shows("safe mode");
  ui.enter("use tabs");
  await ui.shows(/use tabs +received/);
  ui.enter("/revise");
  await ui.shows("› /revise use tabs");
  ui.enter(`${ctrl("w")}spaces`);
  await ui.shows(/use spaces +received/);
  thinking.release();
  await ui.shows("Done.");
  expect(JSON.stringify(w.model.requests.at(-1))).not.toContain("use tabs");
});

test("the menu, the keys and the devices follow the terminal's language", async () => {
  await using w = await world();
  await using ui = openTerminal(w.device("laptop"), w.folder(), [], BINARY, { env: { LANG: "ko_KR.UTF-8" } });
  ui.type("/mod");
  await ui.shows("모델 바꾸기");
  ui.type(`${ctrl("u")}?`);
  await ui.shows(/Enter +보내기.*Esc +끼어들어 보내기, 뒤로/s);
  ui.enter(`${KEY.escape}/devices`);
  await ui.shows(/laptop +컴퓨터 +관리 +\w+ +● 이 기기/);
});
