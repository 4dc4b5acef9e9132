/** What every sign-in through a browser shares. If that is on another machine, the user pastes the address that it ends at. */
import { createInterface } from "node:readline";

export const LOGIN_MINUTES = 10;
const OPENERS: Record<string, string[]> = { darwin: ["open"], win32: ["rundll32", "url.dll,FileProtocolHandler"] };

export function openBrowser(url: string): void {
  const { DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION } = process.env;
  const [program, ...args] = OPENERS[process.platform] ?? (DISPLAY || WAYLAND_DISPLAY ? ["xdg-open"] : []);
  if (SSH_CONNECTION || !program || !Bun.which(program)) return;
  Bun.spawn([program, ...args, url], { stdio: ["ignore", "ignore", "ignore"], detached: true }).unref();
}

/** If the input ends with no line, only the browser can finish the sign-in. */
export const pipedLine = (signal: AbortSignal) =>
  new Promise<string>((resolve, reject) => {
    createInterface({ input: process.stdin, signal }).on("line", (line) => line.trim() && resolve(line));
    signal.addEventListener("abort", () => reject(signal.reason));
  });

export const signInAt = (title: string | undefined, url: string): string =>
  `Sign in to ${title} at:\n\n${url}\n\nIf the browser is on another machine, it ends at a page that does not load.\nPaste its address here.\n`;
