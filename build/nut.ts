/** nut-js finds its addon at run time, which a bundler cannot follow. This names the one for the target. */
import type { BunPlugin } from "bun";
import type { Target } from "./targets";

const ADDON = /require\("bindings"\)\("libnut"\)/g;
/** Its wrapper only prints warnings. baton checks the permissions itself, and says what to do. */
const MAC_WRAPPER = /require\("\.\/permissionCheck"\)/g;

export const nutPlugin = ({ platform, name }: Target): BunPlugin => ({
  name: "nut",
  setup(build) {
    build.onLoad({ filter: /libnut[\\/]dist[\\/]import_libnut\.js$/ }, () => ({
      loader: "js",
      // There is no addon for this one, where the desktop tool says so before it would load any.
      contents: name === "linux-arm64" ? "" : `exports.libnut = require("@nut-tree-fork/libnut-${platform}");`,
    }));
    build.onLoad({ filter: /libnut-\w+[\\/]index\.js$/ }, async ({ path }) => {
      const source = await Bun.file(path).text();
      const addon = `require("./build/Release/libnut.node")`;
      const contents = source.replace(ADDON, addon).replace(MAC_WRAPPER, addon);
      if (contents === source) throw new Error("libnut's loader has changed, so its patch no longer applies");
      return { loader: "js", contents };
    });
    // baton never touches the clipboard, and encodes images with Bun.
    build.onResolve({ filter: /^(clipboardy|jimp)$/ }, ({ path }) => ({ path, namespace: "unused" }));
    build.onLoad({ filter: /./, namespace: "unused" }, () => ({ loader: "js", contents: "module.exports = {};" }));
  },
});
