/** What arrives from a terminal, a keyboard or a model. */
import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import * as z from "zod/mini";
import { method } from "../../src/host/api/method";
import { serveControl } from "../../src/host/api/server";
import { effectsOf } from "../../src/task/shell/script";
import { utf8 } from "../../sync/bytes";
import { type Key, KeyDecoder } from "../../tui/terminal/key-decoder";
import { COMMANDS } from "../support/commands";
import { cut, damaged, target } from "./inputs";

const Places = fc.array(fc.nat(), { maxLength: 6 });

/** Every line gets one answer, however it is cut up, and a good call after it is still served. */
export function control() {
  const folder = mkdtempSync(join(tmpdir(), "baton-fuzz-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  const faults: unknown[] = [];
  const path = join(folder, "control.sock");
  serveControl(path, { echo: method(z.string(), (text) => text) }, (_, error) => faults.push(error));
  const good = JSON.stringify({ id: 1, method: "echo", params: "안녕" });
  const last = JSON.stringify({ id: -7, method: "echo", params: "끝" });
  return target(damaged([good]), Places, async (text, places) => {
    const socket = connect(path).setEncoding("utf8");
    let answers = "";
    socket.on("data", (data) => (answers += data));
    for (const piece of cut(utf8(`${text}\n${last}\n`), places)) await new Promise((done) => socket.write(piece, done));
    const due = text.split("\n").length + 1;
    while (answers.split("\n").length <= due) await once(socket, "data");
    socket.destroy();
    ok(answers.includes('{"id":-7,"result":"끝"}\n'));
    deepStrictEqual(faults.splice(0), []);
  });
}

/** The command is only read. Whatever is unclear must ask, and nothing may throw. */
export function shell() {
  const tokens = [
    "$(",
    "`",
    "${",
    "${a:-",
    "((",
    "(",
    "{a,b}",
    "{",
    "'",
    "<<E\n",
    "|",
    "&&",
    ";",
    "\\",
    "*",
    "eval ",
    "env ",
    "if ",
    "a=$a$a;",
    "../",
    "-",
    "! ",
  ];
  return target(damaged(Object.values(COMMANDS).flat(), tokens), async (command) => {
    for (const { path } of effectsOf(command, "/project", { HOME: "/home/ann" }).paths) ok(path !== "", command);
  });
}

/** The same keys come out however the input is cut up, and text never holds a control character. */
export function keys() {
  const samples = [
    "a한\x1b[1;5D\r",
    "\x1b[200~two\rlines\x1b[201~x",
    "\x1b[<0;3;4M\x1b[97:65:97;6u",
    "\x1b]11;rgb:0/0/0\x1b\\\x1bOA",
  ];
  const tokens = ["\x1b", "\x1b[", "\x1b]", "\x1b[200~", "\x1b[201~", ";", "9", "\x07", "\x9b"];
  const decode = (pieces: string[]) => {
    const decoder = new KeyDecoder();
    const all: Key[] = [...pieces.flatMap((piece) => decoder.push(piece)), ...decoder.settle()];
    for (const { name, text = "" } of all) ok(name === "paste" || !/\p{Cc}/u.test(text));
    return all.map((key) => (key.name === "text" ? key.text : JSON.stringify(key))).join("");
  };
  return target(damaged(samples, tokens), Places, async (data, places) => {
    strictEqual(decode(cut(data, places)), decode([data]));
  });
}
