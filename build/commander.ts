/** Every command loads these two libraries, and Node's modules that they import would take longer to start than they do. */
import type { BunPlugin } from "bun";

const CHEAPER: Record<string, string> = {
  // Importing it opens all three standard streams.
  "import process from 'node:process';": "",
  // Only for subcommands that are programs of their own.
  "import childProcess from 'node:child_process';": "const childProcess = undefined;",
  "import { stripVTControlCharacters } from 'node:util';": "const stripVTControlCharacters = Bun.stripANSI;",
};

export const commanderPlugin: BunPlugin = {
  name: "commander",
  setup(build) {
    build.onLoad(
      { filter: /node_modules[\\/](commander[\\/]lib[\\/](command|help)|env-paths[\\/]index)\.js$/ },
      async ({ path }) => {
        const source = await Bun.file(path).text();
        const contents = source.replace(/^import .*;$/gm, (line) => CHEAPER[line] ?? line);
        if (contents === source) throw new Error(`The patch to ${path} no longer applies`);
        return { loader: "js", contents };
      },
    );
  },
};
