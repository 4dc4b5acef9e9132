/** Cuts out of the phone's page those parts of its libraries that it never runs, and that a bundler has to keep. */
import { join } from "node:path";

const CUTS: { file: RegExp; cuts: [RegExp, string][] }[] = [
  {
    // A lane is a map of plain values, so an update that holds text or XML would be refused anyway.
    file: /yjs[\\/]dist[\\/]yjs\.mjs$/,
    cuts: [
      [/^ {2}read(YArray|YText|YXml\w+),?$/gm, "  undefined,"],
      [/return this\.get\(name, (YText|YXmlFragment)\)|this\.get\(name, (YArray|YXmlElement)\)/g, "undefined"],
      [/cleanupYTextAfterTransaction\(transaction\);/g, ""],
    ],
  },
  {
    // The page makes its own elements from the lexer's tokens.
    file: /marked[\\/]lib[\\/]marked\.esm\.js$/,
    cuts: [
      [/var \w+=new \w+;function \w+\(\w+,\w+\)\{return \w+\.parse.*export\{.*?(\w+ as Lexer).*?\};/g, "export{$1};"],
    ],
  },
];

export const slim: Bun.BunPlugin = {
  name: "slim",
  setup(build) {
    // Yjs's logger for browsers brings a console drawn in the DOM.
    const logger = join(import.meta.dir, "../node_modules/lib0/logging.node.js");
    build.onResolve({ filter: /^lib0\/logging$/ }, () => ({ path: logger }));
    for (const { file, cuts } of CUTS)
      build.onLoad({ filter: file }, async ({ path }) => {
        let contents = await Bun.file(path).text();
        for (const [pattern, replacement] of cuts) {
          if (contents.search(pattern) < 0) throw new Error(`${path} has changed, so ${pattern} no longer applies`);
          contents = contents.replace(pattern, replacement);
        }
        return { contents, loader: "js" };
      });
  },
};
