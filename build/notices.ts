/** The licence notices of the libraries in the binary, which `baton licenses` prints. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { BunPlugin } from "bun";

const PACKAGE = /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;
const NOTICE_FILE = /^(licen[sc]e|copying|notice)/i;
const RUNTIME = `Bun ${Bun.version} (MIT)

It links JavaScriptCore (LGPL 2.1) and other libraries. Their licences, and how to link it anew, are at
https://github.com/oven-sh/bun/blob/bun-v${Bun.version}/LICENSE.md`;

const packages = new Set<string>();

/** Notes the package of each file that a bundle loads. It goes first, and leaves the loading to the others. */
export const packagesPlugin: BunPlugin = {
  name: "packages",
  setup: (build) => void build.onLoad({ filter: /node_modules/ }, ({ path }) => notePackage(path)),
};

export function notePackage(path: string): undefined {
  const [folder] = PACKAGE.exec(path) ?? [];
  if (folder) packages.add(folder);
}

function noticeOf(folder: string): string {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder, { withFileTypes: true }).filter(
    (file) => file.isFile() && NOTICE_FILE.test(file.name),
  );
  const texts = files.map((file) => readFileSync(join(folder, file.name), "utf8").trim());
  if (!license && texts.length === 0) throw new Error(`${name} states no licence, so it cannot be shipped.`);
  const credit = `The package has no licence file.${author ? ` Its author is ${author.name ?? author}.` : ""}`;
  return [`${name} ${version}${license ? ` (${license})` : ""}`, ...(texts.length > 0 ? texts : [credit])].join("\n\n");
}

export const noticesPlugin: BunPlugin = {
  name: "notices",
  setup(build) {
    build.onResolve({ filter: /^baton:notices$/ }, ({ path }) => ({ path, namespace: "notices" }));
    build.onLoad({ filter: /./, namespace: "notices" }, async ({ defer }) => {
      await defer();
      const notices = [RUNTIME, ...new Set([...packages].map(noticeOf).sort())];
      return { contents: `${notices.join(`\n\n${"-".repeat(80)}\n\n`)}\n`, loader: "text" };
    });
  },
};
