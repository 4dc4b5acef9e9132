/** `node:fs` for the Windows build, with `/` in the paths that it gives. See build/windows.ts. */
import * as fs from "node:fs";
import { slashed } from "./path";

export * from "node:fs";
/** The native one also gives each name its true case, and spells out a short name such as `GIT~1`. */
export const realpathSync = slashed((path: fs.PathLike) => fs.realpathSync.native(path));
