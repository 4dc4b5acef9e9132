/** The paths that a manifest may name. */
import * as z from "zod/mini";
import { utf8 } from "../../../sync/bytes";
import { isGitName } from "../history/names";

const MAX_NAME_BYTES = 255;

const isPlainName = (name: string): boolean =>
  !/^\.{0,2}$|\0/.test(name) &&
  !isGitName(name) &&
  utf8(name.replace(/\p{Cs}/gu, "?")).length <= MAX_NAME_BYTES &&
  // An escaped byte that stood for ASCII could smuggle in a slash or a dot.
  !/(?![\udc80-\udcff])\p{Cs}/u.test(name);

/** Nearly every path is made of such names, and needs no closer look. */
const ORDINARY = /^[\w@][\w.@-]{0,99}(?:\/[\w@][\w.@-]{0,99})*$/;

export const mayTravel = (path: string): boolean => ORDINARY.test(path) || path.split("/").every(isPlainName);

export const Path = z.string().check(z.refine(mayTravel, "is not a path in the folder"));
