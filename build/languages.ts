/**
 * Takes Korean and Chinese out of the phone's page, into a pack each. A module of wording ends in one table,
 * `export const NAME = { en, ko, zh }`, and src/phone/wording/translated.ts puts the table together again.
 */
import { dirname, join } from "node:path";

const SOURCE = join(import.meta.dir, "../src");
const TRANSLATED = JSON.stringify(join(SOURCE, "phone/wording/translated.ts"));
const TABLE = /^export const (\w+)[^=\n]* = \{ en, ko, zh \};$/m;

/** Those of its imports of a whole language that a variant of a module does not use. */
const without = (text: string, ...languages: string[]) =>
  text.replace(new RegExp(`^import \\{ (${languages.join("|")}) \\} from .*$`, "gm"), "");

async function tables(): Promise<string[]> {
  const paths = [...new Bun.Glob("{task,phone}/wording/*.ts").scanSync({ cwd: SOURCE, absolute: true })].sort();
  const texts = await Promise.all(paths.map((path) => Bun.file(path).text()));
  return paths.filter((_, at) => TABLE.test(texts[at] ?? ""));
}

export const languages: Bun.BunPlugin = {
  name: "languages",
  setup(build) {
    build.onLoad({ filter: /src\/(task|phone)\/wording\/[\w-]+\.ts$/ }, async ({ path }) => {
      const text = await Bun.file(path).text();
      if (!TABLE.test(text)) return undefined;
      const table = `import { translated } from ${TRANSLATED};\nexport const $1 = /* @__PURE__ */ translated("$1", en);`;
      return { contents: without(text, "ko", "zh").replace(TABLE, table), loader: "ts" };
    });
    build.onResolve({ filter: /^baton:(ko|zh)$/ }, ({ path }) => ({ path: path.slice(6), namespace: "pack" }));
    build.onLoad({ filter: /./, namespace: "pack" }, async ({ path: language }) => {
      const lines = (await tables()).map((path) => `export * from ${JSON.stringify(`table:${language}:${path}`)};`);
      return { contents: lines.join("\n"), loader: "ts" };
    });
    build.onResolve({ filter: /^table:/ }, ({ path }) => ({ path: path.slice(6), namespace: "table" }));
    build.onLoad({ filter: /./, namespace: "table" }, async ({ path: both }) => {
      const [language, path] = [both.slice(0, 2), both.slice(3)];
      const text = without(await Bun.file(path).text(), "en", language === "ko" ? "zh" : "ko");
      const located = text.replace(
        /from "(\.[^"]*)"/g,
        (_, name) => `from ${JSON.stringify(join(dirname(path), name))}`,
      );
      return { contents: located.replace(TABLE, `export const $1 = ${language};`), loader: "ts" };
    });
  },
};
