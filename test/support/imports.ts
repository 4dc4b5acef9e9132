import { readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const ROOT = join(import.meta.dir, "../..");

/** One import of a file of the project by another, with paths from the repository's root. */
export type Import = { from: string; to: string };

/** What a source names after `from`, `import` or `require`: type-only, dynamic and bare imports too. */
export const specifiersOf = (text: string): string[] =>
  [...text.matchAll(/(?:\bfrom |\b(?:import|require)\(\s*|^import )"([^"]+)"/gm)].map((match) => match[1] as string);

/** The TypeScript files under `folder`. `code` lacks comments and double-quoted strings. */
export const sourcesIn = (folder: string) =>
  [...new Bun.Glob(`${folder}/**/*.{ts,tsx}`).scanSync(ROOT)].sort().map((path) => {
    const text = readFileSync(join(ROOT, path), "utf8");
    return {
      path,
      specifiers: specifiersOf(text),
      code: text.replace(/\/\*[\s\S]*?\*\/|"(?:\\.|[^"\\\n])*"|\/\/.*/g, ""),
    };
  });

export const importsIn = (folder: string): Import[] =>
  sourcesIn(folder).flatMap(({ path, specifiers }) =>
    specifiers
      .filter((name) => name.startsWith("."))
      .map((name) => ({ from: path, to: relative(ROOT, Bun.resolveSync(name, join(ROOT, dirname(path)))) })),
  );

/** Maps a path to the folder directly under `parent` that holds it. Loose files and outside paths map to nothing. */
export const folderUnder = (parent: string) => (path: string) =>
  path.startsWith(`${parent}/`) ? /^([^/]+)\//.exec(path.slice(parent.length + 1))?.[1] : undefined;

/** The cycles that a depth-first search meets, each as the imports that close it. `groupOf` merges files into one node. */
export function cyclesIn(
  imports: Import[],
  groupOf: (path: string) => string | undefined = (path) => path,
): string[][] {
  const edges = Map.groupBy(
    imports.filter(({ from, to }) => groupOf(from) && groupOf(to) && groupOf(from) !== groupOf(to)),
    ({ from }) => groupOf(from),
  );
  const cycles: string[][] = [];
  const seen = new Set<string | undefined>();
  const visit = (group: string | undefined, trail: Import[]): void => {
    const start = trail.findIndex(({ from }) => groupOf(from) === group);
    if (start >= 0) cycles.push(trail.slice(start).map(({ from, to }) => `${from} -> ${to}`));
    if (seen.has(group)) return;
    seen.add(group);
    for (const edge of edges.get(group) ?? []) visit(groupOf(edge.to), [...trail, edge]);
  };
  for (const group of edges.keys()) visit(group, []);
  return cycles;
}
