/** libsql picks its addon at run time, which a bundler cannot follow. This names the one to embed. */
import type { BunPlugin } from "bun";

const LOADER = /const \{ load, currentTarget \}.*?\n\}\n/s;

export const libsqlPlugin = (addon: string): BunPlugin => ({
  name: "libsql",
  setup(build) {
    build.onLoad({ filter: /node_modules[\\/]libsql[\\/]index\.js$/ }, async ({ path }) => {
      const source = await Bun.file(path).text();
      if (!LOADER.test(source)) throw new Error("libsql's loader has changed, so its patch no longer applies");
      return {
        loader: "js",
        contents: source.replace(LOADER, () => `const requireNative = () => require(${JSON.stringify(addon)});\n`),
      };
    });
  },
});
