/** Names that Windows does not take at their word. */

/** A separator, a stream as in `.env:$DATA`, an ending that is dropped as in `.env.`, or a device as in `nul.txt`. */
const MISREAD = /[<>:"\\|?*\p{Cc}]|[. ]$|^(con|prn|aux|nul|(com|lpt)[\d¹²³]|conin\$|conout\$) *(\.|$)/iu;

export const isMisread = (name: string, platform = process.platform): boolean =>
  platform === "win32" && MISREAD.test(name);
