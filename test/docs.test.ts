import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ROOT = join(import.meta.dir, "..");
const MANUAL = readdirSync(join(ROOT, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []));
const PAGES = ["README.md", "CHANGELOG.md", ...MANUAL];

const prose = (page: string): string => readFileSync(join(ROOT, page), "utf8").replace(/^ *```.*?^ *```/gms, "");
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

test("the README lists every page", () => {
  expect(MANUAL.filter((page) => !prose("README.md").includes(`(${page})`))).toEqual([]);
});
