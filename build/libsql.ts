/** libsql picks its addon at run time, which a bundler cannot follow. This names the one for this platform. */
import type { BunPlugin } from "bun";

const LOADER = /const \{ load, currentTarget \}.*?\n\}\n/s;
const TARGET = `${process.platform}-${process.arch}${process.platform === "linux" ? "-gnu" : ""}`;

export const libsqlPlugin: BunPlugin = {
  name: "libsql",
  setup(build) {
    build.onLoad({ filter: /node_modules[\\/]libsql[\\/]index\.js$/ }, async ({ path }) => {
      const source = await Bun.file(path).text();
      if (!LOADER.test(source)) throw new Error("libsql's loader has changed, so its patch no longer applies");
      return {
        loader: "js",
        contents: source.replace(LOADER, `const requireNative = () => require("@libsql/${TARGET}");\n`),
      };
    });
  },
};
