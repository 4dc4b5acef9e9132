/** Names that Windows does not take at their word. */
import { Refusal } from "../../../sync/refusal";

/** A separator, a stream as in `.env:$DATA`, an ending that is dropped as in `.env.`, or a device as in `nul.txt`. */
const MISREAD = /[<>:"\\|?*\p{Cc}]|[. ]$|^(con|prn|aux|nul|(com|lpt)[\d¹²³]|conin\$|conout\$) *(\.|$)/iu;

/** `path` has `/` between its names. */
export function refuseMisread(path: string, platform = process.platform): void {
  if (platform === "win32" && path.split("/").some((name) => MISREAD.test(name)))
    throw new Refusal(`Windows does not allow the name ${path}. Rename it, or leave it out.`);
}
