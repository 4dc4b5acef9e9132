/** Puts PDF.js's character maps in the binary, in place of the code that reads them from node_modules. */
import type { BunPlugin } from "bun";
import { CHARACTER_MAPS } from "../src/host/documents/character-maps";

export const characterMapsPlugin: BunPlugin = {
  name: "character maps",
  setup(build) {
    build.onLoad({ filter: /documents[\\/]character-maps\.ts$/ }, () => ({
      contents: `export const CHARACTER_MAPS = ${JSON.stringify(CHARACTER_MAPS)};`,
      loader: "js",
    }));
  },
};
