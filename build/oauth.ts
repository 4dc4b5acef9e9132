/** Keeps pi-ai's sign-in to the two flows that baton uses, and puts baton's icon on the page that ends them. */
import { join } from "node:path";
import type { BunPlugin } from "bun";

const ICON = join(import.meta.dir, "../src/phone/static/icon.svg");
const USED = /\/(openai-chatgpt|openrouter)\.js/;

async function edited(path: string, edit: (source: string) => string) {
  const source = await Bun.file(path).text();
  const contents = edit(source);
  if (contents === source) throw new Error(`${path} has changed. Adapt build/oauth.ts to it.`);
  return { contents, loader: "js" as const };
}

export const oauthPlugin: BunPlugin = {
  name: "oauth",
  setup(build) {
    // The other flows sign in under other programs' client ids.
    build.onLoad({ filter: /pi-ai[\\/]dist[\\/]lazy-oauth\.js$/ }, ({ path }) =>
      edited(path, (source) => source.replace(/^.*await import\(.*\n/gm, (line) => (USED.test(line) ? line : ""))),
    );
    build.onLoad({ filter: /pi-ai[\\/]dist[\\/]utils[\\/]oauth-page\.js$/ }, async ({ path }) => {
      const logo = `const LOGO_SVG = ${JSON.stringify(await Bun.file(ICON).text())};`;
      return edited(path, (source) => source.replace(/^const LOGO_SVG = .*$/m, () => logo));
    });
  },
};
