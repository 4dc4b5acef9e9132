/** The `@path` imports of an instruction file. */

const CODE = /^ {0,3}(`{3,}|~{3,})[^\n]*\n.*?(?:^ {0,3}\1|$(?!.))|`[^`\n]*`|<!--.*?(?:-->|$(?!.))/gms;
const IMPORT = /(?<!\S)@((?:\\ |\S)+)/g;
/** What ends a sentence, or names a heading. */
const TAIL = /#.*|[.,;:!?)]{1,4}$/;
const MAX_IMPORTS = 100;

/** The paths as they are written. One in code or in a comment is only mentioned. */
export const importsIn = (text: string): string[] =>
  text.includes("@")
    ? [...text.replace(CODE, " ").matchAll(IMPORT)]
        .slice(0, MAX_IMPORTS)
        .flatMap(([, path = ""]) => path.replace(TAIL, "").replaceAll("\\ ", " ") || [])
    : [];

export const onlyImports = (text: string): boolean => text.replace(IMPORT, "").trim() === "";

export const isRooted = (path: string): boolean => /^(~?\/|[a-z]:[\\/])/i.test(path);

/** Where a path leads from the file that names it, by spelling alone. It may start with `..`. */
export function importedPath(importer: string, written: string): string {
  const names: string[] = [];
  for (const name of (isRooted(written) ? written : importer.replace(/[^/]*$/, "") + written).split("/")) {
    if (name === ".." && !["..", "~", "", undefined].includes(names.at(-1))) names.pop();
    else if (name !== "." && (name !== "" || names.length === 0)) names.push(name);
  }
  return names.join("/");
}
