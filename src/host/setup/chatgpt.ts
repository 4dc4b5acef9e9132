/** Requests on a ChatGPT subscription. The access token is short-lived, and each refresh uses up the refresh token. */
import { messageOf, Refusal } from "../../../sync/refusal";
import { Failure } from "../../agent/models/failure";
import type { Transport } from "../../agent/models/transport";
import type { Masker } from "../../task/policy/secrets";
import type { Home } from "../home/home";
import { oauthFlow } from "./oauth";
import { keyChanges, Login, savedKeys, savedLogin, saveLogin } from "./saved-keys";

const PROVIDER = "openai";
const ORIGIN = "https://api.openai.com";
const REFRESH_MS = 30_000;

/** The last refresh. If storing it failed, the stored refresh token is already spent, and this is the only good one. */
let latest: { spent: string; login: Login } | undefined;

const signedOut = (detail: string) => new Failure("status", detail, { status: 401 });

async function refreshed(login: Login): Promise<Login> {
  try {
    return Login.parse(await oauthFlow(PROVIDER).refresh({ ...login, type: "oauth" }, AbortSignal.timeout(REFRESH_MS)));
  } catch (error) {
    // pi-ai gives the status only in its message.
    const [, status, detail = ""] = /request failed \((\d+)\): (.*)/s.exec(messageOf(error)) ?? [];
    if (status === "400" || status === "401") throw signedOut(detail);
    const message = `renewing the sign-in: ${messageOf(error)}`;
    if (status) throw new Failure("status", message, { status: Number(status) });
    throw new Failure(Failure.ofConnection(error).kind, message);
  }
}

/** `rejected` is a token that the server has just refused, whatever its expiry says. */
function accessToken(home: Home, masker: Masker, rejected?: string): Promise<string> {
  return keyChanges.run(async () => {
    const stored = await savedLogin(home, PROVIDER);
    if (!stored) throw signedOut("it was removed");
    let login = latest?.spent === stored.refresh ? latest.login : stored;
    masker.learn([login.access, login.refresh]);
    if (login.expires <= Date.now() || login.access === rejected) {
      login = await refreshed(login);
      latest = { spent: stored.refresh, login };
      masker.learn([login.access, login.refresh]);
    }
    if (login.access !== stored.access || login.refresh !== stored.refresh)
      await saveLogin(home, PROVIDER, login, !savedKeys(home)[PROVIDER]?.item);
    return login.access;
  });
}

/** Gives each request the present token, so that a task outlasts any one of them. */
export function signedIn(transport: Transport, home: Home, masker: Masker): Transport {
  const tokenFor = (rejected?: string) =>
    accessToken(home, masker, rejected).catch((error) => {
      throw error instanceof Failure ? error : new Failure("setup", messageOf(error));
    });
  return {
    ...transport,
    async fetch(url, init) {
      if (new URL(url).origin !== ORIGIN) throw new Refusal(`A ChatGPT sign-in is only for ${ORIGIN}.`);
      const sendWith = (token: string) => {
        const headers = new Headers(init.headers);
        headers.set("authorization", `Bearer ${token}`);
        return transport.fetch(url, { ...init, headers });
      };
      const token = await tokenFor();
      const response = await sendWith(token);
      if (response.status !== 401) return response;
      await response.body?.cancel();
      return sendWith(await tokenFor(token));
    },
  };
}
