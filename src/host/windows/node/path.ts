/** `node:path` for the Windows build, with `/` in its answers. See build/windows.ts. */
import { win32 } from "node:path";

export const slashed =
  <Args extends unknown[]>(make: (...args: Args) => string) =>
  (...args: Args): string =>
    make(...args).replaceAll("\\", "/");

export const { basename, delimiter, extname, isAbsolute, parse } = win32;
export const sep = "/";
export const normalize = slashed(win32.normalize);
export const dirname = slashed(win32.dirname);
export const join = slashed(win32.join);
export const relative = slashed(win32.relative);
export const resolve = slashed(win32.resolve);
