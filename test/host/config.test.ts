import { expect, test } from "bun:test";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CONFIG_KEYS, readConfig } from "../../src/host/home/config";

const TEXT = '# 설정\nmodel = "lab/모델"\nask_minutes = 5\n\n[handoff]\nfrom = [\n  "책상",\n]\n';
const WINDOWS = `\ufeff${TEXT.replaceAll("\n", "\r\n")}`;

function read(content: string | Buffer) {
  const folder = mkdtempSync(join(tmpdir(), "baton-config-"));
  using _ = { [Symbol.dispose]: () => rmSync(folder, { recursive: true }) };
  writeFileSync(join(folder, "config.toml"), content);
  return readConfig(join(folder, "config.toml"));
}

test.each([
  ["UTF-8", TEXT],
  ["UTF-8 with a BOM and CRLF", WINDOWS],
  ["UTF-16 LE", Buffer.from(WINDOWS, "utf16le")],
  ["UTF-16 BE", Buffer.from(WINDOWS, "utf16le").swap16()],
])("a config saved as %s reads the same", (_, content) => {
  expect(read(content)).toMatchObject({ model: "lab/모델", ask_minutes: 5, handoff: { from: ["책상"] } });
});

test.each([
  [Buffer.from('model = "café"', "latin1"), "not saved as UTF-8"],
  [Buffer.from('model = "a/b"', "utf16le"), "not saved as UTF-8"],
  ['ask_minutes = "5"', "ask_minutes: "],
  ["[handoff]\nacept = true", "handoff.acept: no such key"],
  ['[handoff]\nmodel = "a/b"', "model goes above the first [table]"],
  ['[providers.lab]\napi = "soap"', "providers.lab.api: "],
  ['[providers.lab]\nbase_url = "lab:8080"', "providers.lab.base_url: must start with http"],
  ["[profiles.p]\ncredentials = { A = 1 }", "profiles.p.credentials.A: must be text"],
  ["\nmodel = “a/b”", /line 2, model: .*straight "quotes"/],
  ['model =\u00a0"a/b"', /line 1, model: .*non-breaking/],
  ['model = "C:\\Users"', /line 1, model: .*single quotes/],
])("a fault is named: %#", (content, named) => {
  expect(() => read(content)).toThrow(named);
});

test("a fault never quotes a key", () => {
  expect(() => read("[providers.lab]\napi_key = sk-hush")).toThrow(/^(?!.*hush).*line 2, api_key/s);
});

test("the manual lists every key, and its example is a good config", () => {
  const manual = readFileSync(join(import.meta.dir, "../../docs/config.md"), "utf8");
  expect(CONFIG_KEYS.filter((key) => !new RegExp(`\\| \`\\[?${key}\\b`).test(manual))).toEqual([]);
  expect(read(/```toml\n(.*?)```/s.exec(manual)?.[1] ?? "").ask_minutes).toBe(15);
});
