import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { scripts } from "../package.json";

const ROOT = join(import.meta.dir, "..");
const MANUAL = readdirSync(join(ROOT, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []));
const PAGES = ["README.md", "CHANGELOG.md", ...MANUAL];

const read = (path: string): string => readFileSync(join(ROOT, path), "utf8");
const prose = (page: string): string => read(page).replace(/^ *```.*?^ *```/gms, "");
const found = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, one = ""]) => one);

/** As GitHub makes them. */
const anchorsOf = (page: string): string[] =>
  found(prose(page), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

function leadsSomewhere(page: string, link: string): boolean {
  const [file, anchor] = link.split("#");
  const target = file ? join(dirname(page), file) : page;
  return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
}

test("every link of the docs leads to a page and a heading, and every path into the source exists", () => {
  const broken = PAGES.flatMap((page) => {
    const links = found(prose(page), /(?:\]\(|src=")(?!https:)([^)"]+)/g);
    const paths = found(prose(page), /`((?:src|sync|tui|test|build|\.ci)\/[^` ]*)`/g);
    return [
      ...links.filter((link) => !leadsSomewhere(page, link)),
      ...paths.filter((path) => !existsSync(join(ROOT, path))),
    ].map((each) => `${page}: ${each}`);
  });
  expect(broken).toEqual([]);
});

test("every path in the architecture's diagram exists", () => {
  const [diagram = ""] = found(read("docs/architecture.md"), /^```\n(.*?)^```/gms);
  const paths = found(diagram, / ((?:src|sync)\/\S*)/g);
  expect(paths).toContain("src/agent/gate/gate.ts");
  expect(paths.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});

test("every page that a comment or a message names exists", () => {
  const files = [...new Bun.Glob("{src,sync,tui,build,test}/**/*.{ts,tsx,sh}").scanSync(ROOT)];
  // After a space, since a test's own files may have such names too, in quotes.
  const named = files.flatMap((file) => found(read(file), / (docs\/[a-z-]+\.md)/g));
  expect(named).toContain("docs/mcp.md");
  expect(named.filter((page) => !MANUAL.includes(page))).toEqual([]);
});

test("every `bun run` of the docs is a script", () => {
  const named = ["README.md", ...MANUAL].flatMap((page) => found(read(page), /\bbun(?:@[\d.]+)? run ([a-z:]+)/g));
  expect(named).toContain("test");
  expect(named.filter((name) => !(name in scripts))).toEqual([]);
});

test("the README lists every page", () => {
  expect(MANUAL.filter((page) => !prose("README.md").includes(`(${page})`))).toEqual([]);
});
