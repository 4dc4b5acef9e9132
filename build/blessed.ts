/** A build plugin that makes blessed work inside a binary, where the files that it reads at run time do not exist. */
import { dirname, join } from "node:path";
import type { BunPlugin } from "bun";

function patched(source: string, from: string | RegExp, to: string): string {
  const result = source.replace(from, () => to);
  if (result === source) throw new Error(`The patch to blessed no longer applies: ${from}`);
  return result;
}

export const blessedPlugin: BunPlugin = {
  name: "blessed",
  setup(build) {
    build.onLoad({ filter: /blessed[\\/]lib[\\/]tput\.js$/ }, async ({ path }) => {
      const entry = await Bun.file(join(dirname(path), "../usr/xterm-256color")).bytes();
      // The system's entry may be missing, or hold capabilities that blessed cannot compile.
      const embedded = `Tput.prototype.readTerminfo = function() {
        return this.parseTerminfo(Buffer.from("${entry.toBase64()}", "base64"), "xterm-256color");
      };
      Tput.prototype.readTerminfoFromDisk = function`;
      let contents = patched(await Bun.file(path).text(), "Tput.prototype.readTerminfo = function", embedded);
      // It compiles some 170 capabilities at each start, of which a dozen are used.
      const lazy = `let method;
      info.methods[key] = type !== "strings" ? self._compile(info, key, info.all[key]) : function (params) {
        return (method ??= self._compile(info, key, info.all[key])).call(this, params);
      };`;
      contents = patched(contents, "info.methods[key] = self._compile(info, key, info.all[key]);", lazy);
      // The bundler would put the build machine's path here.
      contents = patched(contents, /__dirname/g, '"/nonexistent"');
      return { contents, loader: "js" };
    });
    // Only its screen is used. Its index would bring in every widget, and their files' paths on this machine.
    build.onLoad({ filter: /blessed[\\/]lib[\\/]widget\.js$/ }, () => ({ contents: "", loader: "js" }));
    // It knows neither italics nor 24-bit colour. See tui/terminal/theme.ts.
    build.onLoad({ filter: /blessed[\\/]lib[\\/]widgets[\\/]screen\.js$/ }, async ({ path }) => {
      const italic = patched(await Bun.file(path).text(), "out += '5;';", "out += '3;';");
      const contents = patched(italic, "out += '48;5;' + bg + ';';", "out += (this.shades[bg] || '48;5;' + bg) + ';';");
      return { contents, loader: "js" };
    });
    // It runs `tmux -V` at each start, for a workaround that only tmux 1 needed.
    build.onLoad({ filter: /blessed[\\/]lib[\\/]program\.js$/ }, async ({ path }) => ({
      contents: patched(await Bun.file(path).text(), "if (!self.tmux) return 2;", "return 2;"),
      loader: "js",
    }));
  },
};
