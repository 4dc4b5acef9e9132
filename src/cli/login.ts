/** Signs in to a vendor in a browser. If that is on another machine, the user pastes the address that it ends at. */
import { createInterface } from "node:readline";
import { messageOf, Refusal } from "../../sync/refusal";
import { VENDORS } from "../agent/models/vendors";
import type { Connection } from "../client/connection";
import { write } from "../client/stdio";
import { oauthFlow } from "../host/setup/oauth";
import { Login } from "../host/setup/saved-keys";
import type { Questions } from "./setup-prompts";

const LOGIN_MINUTES = 10;
const OPENERS: Record<string, string[]> = { darwin: ["open"], win32: ["rundll32", "url.dll,FileProtocolHandler"] };

function openBrowser(url: string): void {
  const { DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION } = process.env;
  const [program, ...args] = OPENERS[process.platform] ?? (DISPLAY || WAYLAND_DISPLAY ? ["xdg-open"] : []);
  if (SSH_CONNECTION || !program || !Bun.which(program)) return;
  Bun.spawn([program, ...args, url], { stdio: ["ignore", "ignore", "ignore"], detached: true }).unref();
}

/** If the input ends with no line, only the browser can finish the sign-in. */
const pipedLine = (signal: AbortSignal) =>
  new Promise<string>((resolve, reject) => {
    createInterface({ input: process.stdin, signal }).on("line", (line) => line.trim() && resolve(line));
    signal.addEventListener("abort", () => reject(signal.reason));
  });

/** With no `ask`, the address is read from standard input. OpenRouter gives a key, and ChatGPT tokens that expire. */
export async function signIn(connection: Connection, provider: string, ask?: Questions) {
  const installation = await connection.call("beginLogin", { provider });
  const title = VENDORS.get(provider)?.signIn;
  const timeout = AbortSignal.timeout(LOGIN_MINUTES * 60_000);
  async function pasted(signal: AbortSignal): Promise<string> {
    if (!ask) return pipedLine(signal);
    return (await ask.line("Address", "", signal)) || pasted(signal);
  }
  try {
    const credential = await oauthFlow(provider).login(
      {
        signal: timeout,
        prompt: ({ signal = timeout }) => pasted(AbortSignal.any([signal, timeout])),
        notify(event) {
          if (event.type !== "auth_url") return;
          const otherwise =
            "If the browser is on another machine, it ends at a page that does not load.\nPaste its address here.";
          void write(`Sign in to ${title} at:\n\n${event.url}\n\n${otherwise}\n`, "stderr");
          if (ask) openBrowser(event.url);
        },
      },
      { agentName: "baton", getDeviceId: () => installation },
    );
    return credential.refresh ? { login: Login.parse(credential) } : { key: credential.access };
  } catch (error) {
    const cause = timeout.aborted
      ? `it was not finished in ${LOGIN_MINUTES} minutes`
      : messageOf(error).replace("another pi session", "another program").replace(/\.$/, "");
    throw new Refusal(`The sign-in to ${title} failed: ${cause}.`, "modelless");
  }
}
