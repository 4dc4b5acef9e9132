/** A model's Markdown. The parser is fetched after the first screen is drawn, and until then the text shows as it is. */
import { useMemo } from "preact/hooks";
import { plain } from "../../task/plain";
import { lazyPart } from "./lazy";

export const markdownPart = lazyPart("markdown", () => import("./markdown-elements"));

export function Markdown({ text }: { text: string }) {
  const { module } = markdownPart.use();
  return useMemo(() => {
    const clean = plain(text);
    return <div class="markdown">{module?.elementsOf(clean) ?? <p class="verbatim">{clean}</p>}</div>;
  }, [text, module]);
}
