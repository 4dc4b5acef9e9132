// Needs: rg
import { afterEach, beforeEach, describe, expect, test } from "bun:test";
import { generateKeyPairSync } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { applyPatch } from "diff";
import * as fc from "fast-check";
import { scan } from "../../src/agent/files/regex-match";
import { prefilterFor } from "../../src/agent/files/search-prefilter";
import { MAX_OUTPUT_CHARS } from "../../src/agent/gate/output";
import type { Plan } from "../../src/agent/ports";
import { homeOf } from "../../src/host/home/home";
import type { ToolContext } from "../../src/host/home/tool-context";
import { fileTools, fileVersionOf } from "../../src/host/tools/files";
import { MASK, Masker } from "../../src/task/policy/secrets";
import type { TaskState } from "../../src/task/state";

let top: string;
let context: ToolContext;

beforeEach(() => {
  top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "baton-tools-")));
  const home = homeOf({ BATON_HOME: join(top, "baton") });
  context = { task: "t1", workspace: join(top, "work"), home, variables: { HOME: top }, masker: new Masker() };
  fs.mkdirSync(context.workspace);
  put("../baton/device.json", "the device key");
  put("../other/notes.txt", "outside notes");
});
afterEach(() => fs.rmSync(top, { recursive: true }));

const at = (path: string) => join(context.workspace, path);
const get = (path: string) => fs.readFileSync(at(path), "utf8");
const link = (path: string, target: string) => fs.symlinkSync(target, at(path));

function put(path: string, content: string | Uint8Array) {
  fs.mkdirSync(dirname(at(path)), { recursive: true });
  fs.writeFileSync(at(path), content);
}

function plan(name: string, args: object): Promise<Plan> {
  const tool = fileTools(context).find((each) => each.name === name);
  if (!tool) throw new Error(`no tool ${name}`);
  return tool.plan(tool.schema.parse(args), {} as TaskState);
}

const execute = (planned: Plan) => planned.execute({ signal: new AbortController().signal, output: async () => {} });
const run = async (name: string, args: object) => (await execute(await plan(name, args))).text ?? "";

async function need(name: string, path: string) {
  const { boundaries, cautions } = (await plan(name, { path, content: "x" })).need;
  return [...boundaries, ...cautions].join(" ");
}

test("a write that would change nothing is safe to repeat, since no hash could tell whether it ran", async () => {
  put("same.txt", "x");
  expect((await plan("write", { path: "same.txt", content: "x" })).check).toBe("repeat");
  expect((await plan("write", { path: "same.txt", content: "y" })).check).toHaveProperty("after.hash");
});

describe("paths", () => {
  test("are judged by where they really lead", async () => {
    link("out", "../other");
    link("dangling", "../other/new.txt");
    link("innocent", ".env");
    link(".env.local", "settings.txt");
    const outside = `read:${top}/other`;
    expect(await need("read", "a/../b.txt")).toBe("read");
    expect(await need("read", "out/notes.txt")).toBe(outside);
    expect(await need("read", "~/other/notes.txt")).toBe(outside);
    expect(await need("read", "missing/../out/notes.txt")).toBe(outside);
    expect(await need("list", "out")).toBe(outside);
    expect(await need("read", "out/../x")).toBe(`read:${top}`);
    expect(await need("read", "../work-2/x")).toBe(`read:${top}/work-2`);
    expect(await need("read", "innocent")).toBe("read secret");
    expect(await need("read", ".env.local")).toBe("read secret");
    expect(await need("write", "dangling")).toBe("edit outside");
    expect(await need("write", ".git/hooks/pre-commit")).toBe("edit later");
    expect(await need("write", "~/.bashrc")).toBe("edit later outside");
  });

  test("to baton's own files and to /proc are refused, even inside the workspace", async () => {
    link("key", "../baton/device.json");
    link("loop", "loop");
    for (const path of ["key", context.home.config, context.home.socket, "~/baton/workspaces/x/a"])
      for (const tool of ["read", "write"]) await expect(need(tool, path)).rejects.toThrow("baton's own");
    await expect(need("read", "/proc/self/environ")).rejects.toThrow("out of the file tools' reach");
    await expect(need("read", "loop")).rejects.toThrow("loop");
    context.workspace = top;
    await expect(need("read", "baton/device.json")).rejects.toThrow("baton's own");
    expect(await run("search", { pattern: "device key" })).toStartWith("No matches.");
    expect(await run("list", { glob: "*.json" })).toBe("Nothing matches.");
  });

  test("to a task's managed folder and attachments are open to that task alone", async () => {
    context.workspace = join(context.home.workspaces, "mine");
    put("a.txt", "mine");
    expect(await run("search", { pattern: "mine" })).toBe("a.txt:1:mine");
    expect(await need("write", "a.txt")).toBe("edit");
    expect(await need("read", join(context.home.task("t1"), "attachments/a.txt"))).toBe("read");
    await expect(need("read", join(context.home.task("t2"), "attachments/a.txt"))).rejects.toThrow("baton's own");
    await expect(need("read", "../theirs/a.txt")).rejects.toThrow("baton's own");
  });

  test("swapped for a link after the plan lead nowhere", async () => {
    put("dir/notes.txt", "outside notes");
    const plans = [
      await plan("read", { path: "dir/notes.txt" }),
      await plan("list", { path: "dir" }),
      await plan("search", { path: "dir", pattern: "notes" }),
      await plan("edit", { path: "dir/notes.txt", old: "notes", new: "x" }),
      await plan("write", { path: "dir/deep/new.txt", content: "x" }),
    ];
    fs.rmSync(at("dir"), { recursive: true });
    link("dir", "../other");
    for (const planned of plans) await expect(execute(planned)).rejects.toThrow();
    expect(fs.readdirSync(at("../other"))).toEqual(["notes.txt"]);
    expect(get("../other/notes.txt")).toBe("outside notes");
  });
});

describe("read", () => {
  test("reports the version that it read, and pages through a long file without a gap", async () => {
    const lines = Array.from({ length: 30_000 }, (_, n) => `줄 ${n + 1} ${"x".repeat(40)}`);
    put("long.txt", `${lines.join("\n")}\n`);
    const first = await execute(await plan("read", { path: "long.txt" }));
    expect(first.read).toEqual([await fileVersionOf(context, "./long.txt")]);
    const offset = Number(/offset (\d+)/.exec(first.text ?? "")?.[1]);
    expect(first.text).toContain(`\n${offset - 1}\t${lines[offset - 2]}\n[`);
    expect(first.text?.length).toBeLessThan(MAX_OUTPUT_CHARS);
    expect(await run("read", { path: "long.txt", offset, limit: 1 })).toStartWith(`${offset}\t${lines[offset - 1]}\n[`);
    expect(await run("read", { path: "long.txt", offset: 30_000 })).toBe(`30000\t${lines.at(-1)}`);
    await expect(run("read", { path: "long.txt", offset: 30_001 })).rejects.toThrow("only 30000 lines");
  });

  test("says what a file is when it is not plain text", async () => {
    put("image", new Uint8Array([137, 80, 0, 1]));
    put("latin", new Uint8Array([99, 97, 102, 233]));
    put("huge", "x".repeat(100_000));
    fs.truncateSync(at("huge"), 5e9);
    Bun.spawnSync(["mkfifo", at("pipe")]);
    expect(await run("read", { path: "image" })).toContain("binary, 4 bytes. It starts 89500001 (.P..)");
    put("notepad", Buffer.from("\ufeff하나\r\n둘\r\n", "utf16le"));
    expect(await run("read", { path: "notepad", offset: 2 })).toMatch(/^2\t둘\n.*CRLF.*\n\[Saved as utf-16le/);
    expect(await run("search", { pattern: "^둘$", glob: "note*" })).toStartWith("notepad:2:둘");
    expect(await run("read", { path: "latin" })).toContain("Not UTF-8");
    expect(await run("read", { path: "huge" })).toContain("too long to show");
    await expect(run("read", { path: "pipe" })).rejects.toThrow("named pipe");
    await expect(run("read", { path: "." })).rejects.toThrow("is a folder");
    await expect(run("read", { path: "nothing" })).rejects.toThrow("no file nothing");
    expect(await fileVersionOf(context, "pipe")).toEqual({ path: "pipe", hash: null });
  });
});

describe("write and edit", () => {
  test("show a diff that is exactly the change, and a check that tells before from after", async () => {
    const text = fc.array(fc.constantFrom("a", "b", "한", "\n", "\n")).map((parts) => parts.join(""));
    const property = fc.asyncProperty(text, text, async (old, content) => {
      put("f", old);
      const before = await fileVersionOf(context, "f");
      const planned = await plan("write", { path: "f", content });
      await execute(planned);
      expect(get("f")).toBe(content);
      if (old !== content) expect(applyPatch(old, `${planned.action.text}\n`)).toBe(content);
      expect(planned.inputs).toMatchObject([before]);
      expect(planned.check).toEqual({ before, after: await fileVersionOf(context, "f") });
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test("keep the mode, BOM, line ends and links, and leave no draft behind", async () => {
    put("run.sh", "\ufeffone\r\ntwo\r\nthree\nfour\r\n");
    fs.chmodSync(at("run.sh"), 0o751);
    link("alias", "run.sh");
    await run("edit", { path: "alias", old: "\ntwo\nthree", new: "\n$& 2\n3" });
    expect(get("run.sh")).toBe("\ufeffone\r\n$& 2\r\n3\nfour\r\n");
    await run("write", { path: "alias", content: "a\nb\n" });
    expect(get("run.sh")).toBe("\ufeffa\r\nb\r\n");
    expect(fs.statSync(at("run.sh")).mode & 0o777).toBe(0o751);
    expect(fs.readdirSync(at(".")).sort()).toEqual(["alias", "run.sh"]);
  });

  test("add no carriage return on a guess, and point at text that differs only in spaces", async () => {
    put("f", "a\n\tb\nc\n");
    await expect(run("edit", { path: "f", old: "  b\nc", new: "" })).rejects.toThrow("Line 2 differs");
    await run("edit", { path: "f", old: "b\r\nc", new: "1\r\n2" });
    expect(get("f")).toBe("a\n\t1\n2\n");
  });

  test("make missing folders and report what they wrote", async () => {
    const { wrote } = await execute(await plan("write", { path: "a/b/c.txt", content: "new" }));
    expect(wrote).toEqual([{ name: "a/b/c.txt", text: "new" }]);
    expect(get("a/b/c.txt")).toBe("new");
  });

  test("refuse to guess, to corrupt, or to overwrite a newer version", async () => {
    put("f", "x x");
    put("latin", new Uint8Array([99, 97, 102, 233]));
    await expect(run("edit", { path: "f", old: "x", new: "y" })).rejects.toThrow("2 times");
    await expect(run("edit", { path: "f", old: "z", new: "y" })).rejects.toThrow("not found");
    await expect(run("edit", { path: "latin", old: "c", new: "C" })).rejects.toThrow("not UTF-8");
    const stale = await plan("write", { path: "f", content: "late" });
    await run("edit", { path: "f", old: "x", new: "y", all: true });
    await expect(execute(stale)).rejects.toThrow("changed meanwhile");
    expect(get("f")).toBe("y y");
  });

  test("tell nothing of a secret file without an ask, and keep no copy of it", async () => {
    put(".env", "HOST=db.internal\nAPI_KEY=sk-0123456789\n");
    expect((await plan("edit", { path: ".env", old: "sk-9", new: "" })).need.cautions).toEqual(["secret"]);
    const planned = await plan("edit", { path: ".env", old: "API_KEY", new: "THE_KEY" });
    const recorded = context.masker.json(JSON.stringify([planned, await execute(planned)]));
    expect(recorded).not.toMatch(/db\.internal|sk-0123/);
    expect(get(".env")).toContain("THE_KEY=sk-0123456789");
  });
});

describe("files as people save them", () => {
  test.each(["utf-8", "utf-16le", "utf-16be"])("%s with a mark reads alike, and survives an edit", async (name) => {
    const saved = (text: string) => {
      const bytes = Buffer.from(`\ufeff${text}`, name === "utf-8" ? "utf8" : "utf16le");
      return name === "utf-16be" ? bytes.swap16() : bytes;
    };
    put("f", saved("하나 😀\r\ntwo\r\n"));
    expect(await run("read", { path: "f" })).toStartWith("1\t하나 😀\n2\ttwo\n[");
    const before = await fileVersionOf(context, "f");
    const planned = await plan("edit", { path: "f", old: "😀\ntwo", new: "1\n둘" });
    await execute(planned);
    expect(fs.readFileSync(at("f"))).toEqual(saved("하나 1\r\n둘\r\n"));
    expect(planned.check).toEqual({ before, after: await fileVersionOf(context, "f") });
    await run("write", { path: "f", content: "new\n" });
    expect(fs.readFileSync(at("f"))).toEqual(saved("new\r\n"));
  });

  test("line numbers that a model copies stay out of the file, and a table's own numbers stay in", async () => {
    put("f", "a\n\tb\nc\n");
    await run("edit", { path: "f", old: "2\t\tb\n3\tc", new: "2\t\tB\nadded\n3\tc" });
    await run("edit", { path: "f", old: "B\n3\tadded", new: "b\n3\tmore" });
    expect(get("f")).toBe("a\n\tb\nmore\nc\n");
    const content = await run("read", { path: "f" });
    await expect(run("write", { path: "f", content })).rejects.toThrow("line numbers");
    await run("write", { path: "t.tsv", content: "1\tx\n2\ty\n" });
    await run("edit", { path: "t.tsv", old: "2\ty", new: "2\tz" });
    await expect(run("edit", { path: "t.tsv", old: "1\t1\tx", new: "1\tw" })).rejects.toThrow("without line numbers");
    expect(get("t.tsv")).toBe("1\tx\n2\tz\n");
  });

  test("line numbers do not hide a private key from the masker", async () => {
    const { privateKey } = generateKeyPairSync("ed25519");
    const pem = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
    put("notes.txt", pem);
    expect(await run("read", { path: "notes.txt" })).not.toContain(pem.split("\n")[1]);
  });

  test.each([
    ["it’s “so”", `it's "so"`, "’ (U+2019)"],
    ["10\u00a0kg — or…", "10 kg -- or...", "U+00A0"],
    ["zero\u200bwidth", "zerowidth", "U+200B"],
    ["pаypal", "paypal", "а (U+0430)"],
    ["你好，（世界）", "你好,(世界)", "， (U+FF0C)"],
    ["한글".normalize("NFD"), "한글", "U+1112"],
    ["it's", "it’s", "does not have ’ (U+2019)"],
  ])("a miss of %p by look-alikes shows the real text or path", async (real, typed, named) => {
    put("f", `first\nsay ${real} now\n`);
    const miss = await run("edit", { path: "f", old: typed, new: "" }).catch(String);
    expect(miss).toContain(named);
    expect(miss).toEndWith(`\n2\tsay ${real} now`);
    put(`${real}/${real}.txt`, "x");
    for (const tool of ["read", "edit", "list", "search"])
      await expect(run(tool, { path: `${typed}/${typed}.txt`, old: "x", new: "", pattern: "x" })).rejects.toThrow(
        JSON.stringify(`${real}/${real}.txt`),
      );
    expect(await run("write", { path: `${real}/${typed}.txt`, content: "" })).toContain("looks the same");
  });

  test("a PDF is read by pages, Korean and Chinese too", async () => {
    put("contract", fs.readFileSync(join(import.meta.dir, "../fixtures/three-pages.pdf")));
    expect(await run("read", { path: "contract", limit: 2 })).toMatch(
      /^\[Page 1 of 3\]\n안녕하세요 계약서\n你好，合同\n\[Page 2 of 3\]\n\[No text.*\n\[Continue with offset 3/,
    );
    expect(await run("read", { path: "contract", offset: 3 })).toBe("[Page 3 of 3]\nTotal due: 42 euros\n");
    put("cut.pdf", "%PDF-1.7\nand no more");
    await expect(run("read", { path: "cut.pdf" })).rejects.toThrow("damaged");
  });

  test.each([1, 0])("a notebook is read as cells, and an edit changes one source (indent %d)", async (indent) => {
    const outputs = [
      { output_type: "stream", text: ["\r10%", "\r99%\n"] },
      { output_type: "display_data", data: { "image/png": "iVBOR".repeat(20_000), "text/plain": ["<Figure>"] } },
    ];
    const saved = (...source: string[]) => {
      const cells = [
        { cell_type: "markdown", metadata: { source: "web" }, source: "# Plot" },
        { cell_type: "code", outputs, source },
      ];
      return JSON.stringify({ cells, metadata: { kernel: "python3" } }, null, indent);
    };
    const path = "a.ipynb";
    put(path, saved('x = "a"\n', "plot(x)"));
    expect(await run("read", { path })).toBe(
      '[Cell 1: markdown]\n# Plot\n[Cell 2: code]\nx = "a"\nplot(x)\n[Output]\n99%\n<Figure>\n[image/png left out]\n' +
        "[1 line was drawn over, as in a terminal.]",
    );
    await run("edit", { path, old: '"a"\nplot', new: '"b"\ny = 1\nshow' });
    expect(get(path)).toBe(saved('x = "b"\n', "y = 1\n", "show(x)"));
    await run("edit", { path, old: "python3", new: "julia" });
    await expect(run("edit", { path, old: 'julia"', new: "r" })).rejects.toThrow("break the notebook");
    await expect(run("write", { path, content: "[Cell 1: code]" })).rejects.toThrow("JSON");
    expect(JSON.parse(get(path)).metadata.kernel).toBe("julia");
  });
});

describe("list and search", () => {
  beforeEach(() => {
    put(".gitignore", "built\n");
    put("built/out.ts", "needle");
    put("src/a.ts", "one\r\nthe Needle\r\n");
    put("src/b.md", "needle sk-0123456789");
    put(".env", "needle=1");
    link("out", "../other");
  });

  test("find files, leaving out ignored ones and following no link", async () => {
    expect(await run("list", {})).toBe(".env\n.gitignore\nout@\nsrc/\n[Also: built (ignored)]");
    expect(await run("list", { glob: "*.{ts,txt}" })).toBe("src/a.ts");
    expect(await run("list", { path: "built" })).toBe("built/out.ts");
    expect(await run("search", { pattern: "ne+dle$", ignoreCase: true, glob: "src/*" })).toBe("src/a.ts:2:the Needle");
  });

  test("find the same with ripgrep as without", async () => {
    const names = [
      "-dash.ts",
      ".hidden/a.ts",
      "한 글.ts",
      "sub/kept.log",
      "sub/dropped.log",
      "sub/deep/b.TS",
      "only.rgignored",
    ];
    for (const name of names) put(name, "a Needle é\r\n");
    for (let n = 0; n < 450; n++) put(`many/${n}.ts`, n % 100 === 7 ? "Needle 7" : "Needle-");
    put("sub/.gitignore", "*.log\n!kept.log\n");
    put(".ignore", "*.rgignored\n");
    put("../.gitignore", "*\n");
    fs.writeFileSync(at("wide.txt"), Buffer.from("\ufeffwide Needle é", "utf16le"));
    fs.writeFileSync(at("latin.txt"), Buffer.from("caf\xe9 Needle é", "latin1"));
    // `[N]` and the like leave no literal to give to ripgrep.
    const twins = [
      ["Needle (é|\\d|\ufffd)", "[N][e][e][d][l][e][ ](é|\\d|\ufffd)"],
      ["needle É", "[n][e][e][d][l][e][ ][É]"],
      ["needle$", "[n][e][e][d][l][e]$"],
    ];
    const found = new Set<string>();
    for (const [pattern, twin] of twins)
      for (const where of [{}, { path: "sub" }, { path: "built" }, { glob: "*.{ts,log}" }, { glob: "sub/**" }]) {
        const lines = async (pattern: string) =>
          (await run("search", { pattern, ignoreCase: true, ...where })).split("\n").sort();
        const narrowed = await lines(pattern);
        expect(narrowed).toEqual(await lines(twin));
        for (const line of narrowed) found.add(line.split(":")[0]);
      }
    expect(Bun.which("rg")).toBeString();
    expect([...found]).toContainValues(["wide.txt", "latin.txt", "only.rgignored", "built/out.ts", "many/407.ts"]);
  });

  test("number the lines of a file too large to hold at once", async () => {
    put("big.log", `${"an ordinary line\n".repeat(1_200_000)}the end\n`);
    expect(await run("search", { pattern: "^the e.d$", path: "big.log" })).toBe("big.log:1200001:the end");
  });

  test("pass over no text that holds a match", () => {
    const tokens = [
      ..."aabbc|()?*+.^$é😀",
      "\\.",
      "\\w",
      "\\x61",
      "\\1",
      "[a|)]",
      "[^b]",
      "{0,2}",
      "(a|b)",
      "(?:",
      "(?<n>",
      "(?i:",
      "(?!",
      "(?<=",
      "\\b",
    ];
    const joined = (parts: string[]) =>
      fc.array(fc.constantFrom(...parts), { maxLength: 7 }).map((all) => all.join(""));
    const property = fc.property(joined(tokens), joined([..."aAbc.é😀\n", "\r\n"]), fc.boolean(), (source, text, i) => {
      let pattern: RegExp;
      try {
        pattern = new RegExp(source, (i ? "i" : "") + (source.includes("😀") ? "u" : ""));
      } catch {
        return true;
      }
      const prefilter = prefilterFor(pattern);
      const holdsLiteral = prefilter.literals.some((literal) => text.toLowerCase().includes(literal));
      return scan(pattern, [text])[0]?.length === 0 || (prefilter.regex.test(text) && holdsLiteral);
    });
    fc.assert(property, { seed: 1, numRuns: 20_000 });
    expect(prefilterFor(/function\s+(get|set)Name|colou?r/).literals).toEqual(["function", "colo"]);
    expect(prefilterFor(/\b(TODO|FIX\.ME)\b:?/).literals).toEqual(["TODO", "FIX.ME"]);
  });

  test("stop at a page that reaches the model whole", async () => {
    put(`${"deep/".repeat(30)}f`, `${"wide".repeat(60)}\n`.repeat(140));
    const page = await run("search", { pattern: "wide" });
    expect(page.length).toBeLessThan(MAX_OUTPUT_CHARS);
    expect(page).toContain("[Stopped at");
  });

  test("never reveal a secret, even one character at a time", async () => {
    context.masker.learn(["sk-0123456789"]);
    expect(await run("search", { pattern: "needle" })).toBe(`src/b.md:1:needle ${MASK}`);
    expect(await run("search", { pattern: "sk-0" })).toStartWith("No matches.");
    expect(await run("search", { pattern: "needle=1" })).toBe(await run("search", { pattern: "needle=2" }));
    await expect(run("search", { pattern: ".", path: ".env" })).rejects.toThrow("never searched");
  });

  test("refuse a pattern that is broken or would never end", async () => {
    put("slow", `${"a".repeat(5000)}!b`);
    await expect(run("search", { pattern: "(" })).rejects.toThrow("backslash");
    await expect(run("search", { pattern: "a*a*a*a*b" })).rejects.toThrow("takes too long");
  });
});
