/** An editor renders text as Markdown, so what is not the model's own prose is made to stay text. */

export function fenced(text: string, language = ""): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}

export const escaped = (text: string): string =>
  text.replace(/[\\`*_[\]<&~|$]|^[#>=+-]/gm, "\\$&").replaceAll("\n", "  \n");
