/**
 * Holds the phone's scripts, libraries included, to the oldest browsers that docs/phone.md promises. What those have
 * comes from MDN's compatibility data. A script has no types, so a method is recognised by its name. src/phone's own
 * tsconfig.json checks baton's code by type as well.
 */
import type { BrowserName, CompatData, Identifier } from "@mdn/browser-compat-data";
import { type AnyNode, parse } from "acorn";
import { full } from "acorn-walk";

const OLDEST: [BrowserName, string][] = [
  ["safari_ios", "16.4"],
  ["chrome_android", "111"],
];
/** The last edition whose syntax both parse. Its regular expressions have no `v` flag and no modifiers. */
const EDITION = 2023;

/** What the page may use although one of them lacks it. */
const ALLOWED = new Set<string>([
  // In src/phone/platform/polyfills.ts.
  ...["Uint8Array.fromHex", "Uint8Array.fromBase64", ".toHex", ".toBase64", "Promise.withResolvers"],
  ...["Map.groupBy", "URL.canParse", "URL.parse"],
  // In src/phone/host/polyfills.ts.
  ...["Symbol.dispose", "Symbol.asyncDispose", "AbortSignal.any"],
  // Used only after a test for it: by baton, and then by libraries.
  ".estimate",
  ...["JSON.isRawJSON", "SuppressedError", ".moveBefore", "Error.captureStackTrace", "RegExp.escape"],
]);

const INSTANCES: Record<string, string> = { navigator: "Navigator", document: "Document", window: "Window" };
const MAKES_ITERATOR = new Set(["keys", "values", "entries"]);

function isTooNew({ __compat }: Identifier): boolean {
  return OLDEST.some(([browser, oldest]) => {
    const since = [__compat?.support[browser] ?? []].flat().flatMap((one) => {
      const isUsable = one.version_added && !one.prefix && !one.alternative_name && !one.flags;
      return isUsable ? Number.parseFloat(String(one.version_added).replace("≤", "")) : [];
    });
    return !!__compat && !since.some((version) => version <= Number(oldest));
  });
}

const membersOf = (feature: Identifier) =>
  Object.entries(feature).filter((entry): entry is [string, Identifier] => entry[0] !== "__compat");

/** The names of what one of the oldest browsers lacks: `Global`, `Global.member`, and `.method` if none has its like. */
export function missingFeatures(): { names: Set<string>; builtins: string[] } {
  const { api, javascript }: CompatData = require("@mdn/browser-compat-data");
  const { builtins = {} } = javascript;
  const [names, present] = [new Set<string>(), new Set<string>()];
  for (const [owner, feature] of [...membersOf(builtins), ...membersOf(api)]) {
    if (isTooNew(feature)) names.add(owner);
    for (const [key, member] of membersOf(feature)) {
      const name = key.replace(/_static$/, "");
      if (!isTooNew(member)) present.add(`.${name}`);
      else if (!isTooNew(feature)) names.add(`${owner}.${name}`).add(`.${name}`);
    }
  }
  for (const name of present) names.delete(name);
  return { names, builtins: [...names].filter((name) => (name.split(".")[0] ?? "") in builtins) };
}

const nameOf = (node: AnyNode | null | undefined): string => (node?.type === "Identifier" ? node.name : "");
const memberOf = (node: AnyNode): string =>
  node.type === "MemberExpression" && !node.computed ? nameOf(node.property) : "";

/** The features that a node uses, in the form of `missingFeatures`. */
function featuresOf(node: AnyNode): string[] {
  // A name of two letters is the minifier's, even if it spells an interface such as WebNN's `ML`.
  if (node.type === "Identifier") return node.name.length > 2 ? [node.name] : [];
  if (node.type === "MemberExpression") {
    const owner = nameOf(node.object);
    return [`${Object.hasOwn(INSTANCES, owner) ? INSTANCES[owner] : owner}.${memberOf(node)}`];
  }
  if (node.type !== "CallExpression" || node.callee.type !== "MemberExpression") return [];
  const [method, { object }] = [memberOf(node.callee), node.callee];
  const maker = object.type === "CallExpression" && memberOf(object.callee);
  const isIterator = maker && (maker === "matchAll" || (MAKES_ITERATOR.has(maker) && object.arguments.length === 0));
  const isStatic = /^[A-Z]\w{2,}$/.test(nameOf(object));
  return isIterator ? [`Iterator.${method}`] : isStatic ? [] : [`.${method}`];
}

/** Throws for syntax or a feature that one of the oldest browsers lacks. */
export function checkScripts(scripts: string[]): void {
  const { names } = missingFeatures();
  const used = new Map<string, string>();
  /** A method that the scripts define themselves is taken to be their own. */
  const own = new Set<string>();
  for (const script of scripts)
    full(parse(script, { ecmaVersion: EDITION, sourceType: "module" }), (node) => {
      if (node.type === "Property" || node.type === "MethodDefinition" || node.type === "PropertyDefinition")
        own.add(`.${nameOf(node.key)}`);
      if (node.type === "AssignmentExpression") own.add(`.${memberOf(node.left)}`);
      for (const name of featuresOf(node))
        if (names.has(name) && !ALLOWED.has(name))
          used.set(name, script.slice(Math.max(0, node.end - 90), node.end + 30));
    });
  const lines = [...used].flatMap(([name, code]) => (own.has(name) ? [] : `  ${name} in: ${code}`));
  if (lines.length === 0) return;
  const browsers = OLDEST.map((browser) => browser.join(" ")).join(" or ");
  throw new Error(
    `The phone's page uses what ${browsers} lacks. Do without it, or add a polyfill and list it in build/browsers.ts.\n${lines.join("\n")}`,
  );
}
