/** Signs in to a vendor in a browser. */
import { messageOf, Refusal } from "../../sync/refusal";
import { VENDORS } from "../agent/models/vendors";
import type { Connection } from "../client/connection";
import { write } from "../client/stdio";
import { oauthFlow } from "../host/setup/oauth";
import { Login } from "../host/setup/saved-keys";
import { LOGIN_MINUTES, openBrowser, pipedLine, signInAt } from "./browser";
import type { Questions } from "./setup-prompts";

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
          void write(signInAt(title, event.url), "stderr");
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
