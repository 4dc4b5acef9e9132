/** A PDF's text, through PDF.js. */
import { extractFormFields, extractText, getDocumentProxy } from "unpdf";
import { messageOf, Refusal } from "../../../sync/refusal";
import { counted, PAGE_BYTES } from "../../agent/files/content";
import { CHARACTER_MAPS } from "./character-maps";

const NO_TEXT = "[No text. If it is a scan, make an image of it with bash (pdftoppm -png), and read that.]";

/** How PDF.js gets its data files. Text needs none of its fonts or image decoders. */
class BinaryDataFactory {
  async fetch({ filename }: { filename: string }): Promise<Uint8Array> {
    if (!Object.hasOwn(CHARACTER_MAPS, filename)) throw new Error(`${filename} is not built in`);
    return Uint8Array.fromBase64(CHARACTER_MAPS[filename] ?? "");
  }
}

export async function pagesOf(bytes: Uint8Array, first: number, most: number): Promise<string> {
  const options = { BinaryDataFactory, useWorkerFetch: false, verbosity: 0 };
  const pdf = await getDocumentProxy(bytes, options).catch((error) => {
    const isLocked = error instanceof Error && error.name === "PasswordException";
    throw new Refusal(isLocked ? "The PDF needs a password." : `The PDF is damaged: ${messageOf(error)}`);
  });
  const total = pdf.numPages;
  if (first > total) throw new Refusal(`The PDF has only ${counted(total, "page")}.`);
  const fields = await extractFormFields(pdf);
  let [shown, next] = ["", first];
  for (; next <= total && next < first + most; next++) {
    const text = await extractText(pdf, { pages: [next], mergePages: false }).then(
      ({ text }) => text.join("").trim(),
      (error) => `[This page is damaged: ${messageOf(error)}]`,
    );
    const filled = fields.flatMap(({ pageNumber, name, value }) =>
      pageNumber === next && value ? `[Form field ${name}: ${value}]` : [],
    );
    const page = `${[`[Page ${next} of ${total}]`, text || NO_TEXT, ...filled].join("\n")}\n`;
    if (shown && shown.length + page.length > PAGE_BYTES) break;
    shown += page;
  }
  return next > total ? shown : `${shown}[Continue with offset ${next}.]`;
}
