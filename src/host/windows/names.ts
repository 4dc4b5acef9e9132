/** Refuses file names that Windows would treat as another file, a stream or a device. */
import { Refusal } from "../../../sync/refusal";

/** A separator, a stream as in `.env:$DATA`, an ending that is dropped as in `.env.`, or a device as in `nul.txt`. */
const RESERVED = /[<>:"\\|?*\p{Cc}]|[. ]$|^(con|prn|aux|nul|(com|lpt)[\d¹²³]|conin\$|conout\$) *(\.|$)/iu;

/** `path` has `/` between its names. */
export function refuseReservedName(path: string, platform = process.platform): void {
  if (platform === "win32" && path.split("/").some((name) => RESERVED.test(name)))
    throw new Refusal(`Windows does not allow the name ${path}. Rename it, or leave it out.`);
}
