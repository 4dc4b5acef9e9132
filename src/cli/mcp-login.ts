/** `baton mcp login` and `logout`: OAuth for a remote MCP server, through a redirect to this computer's loopback. */
import { messageOf, Refusal } from "../../sync/refusal";
import { write } from "../client/stdio";
import { readConfig } from "../host/home/config";
import { homeOf, makeHome } from "../host/home/home";
import { checkServers } from "../host/mcp/check";
import { signInTo } from "../host/mcp/oauth";
import { hasOwnToken, type RemoteEndpoint, readSettings } from "../host/mcp/settings";
import { changingSignIns, removeSignIn, savedSignIn, saveSignIn } from "../host/mcp/sign-ins";
import { plain } from "../task/plain";
import { LOGIN_MINUTES, openBrowser, pipedLine, signInAt } from "./browser";
import { type Output, report } from "./print";

function addressOf(name: string | undefined): RemoteEndpoint {
  if (!name) throw new Refusal("Name the server, as in: baton mcp login NAME", "usage");
  const home = homeOf(process.env);
  const settings = readSettings(home, readConfig(home.config), process.env, process.cwd());
  const setting = settings.find((one) => one.name === name);
  if (!setting) throw new Refusal(`No MCP server is called ${name}. List yours with: baton mcp`);
  if ("fault" in setting) throw new Refusal(`${name}: ${setting.fault}`);
  if (setting.address.transport === "stdio") throw new Refusal(`${name} is a program, and takes its keys in "env".`);
  return setting.address;
}

export async function logIn(name = "", options: Output & { scope?: string; file?: boolean }): Promise<void> {
  const [home, address] = [homeOf(process.env), addressOf(name)];
  if (hasOwnToken(address)) throw new Refusal(`${name} has an Authorization header. Remove that to sign in instead.`);
  makeHome(home);
  // A sign-in for one more scope keeps those that were granted.
  const granted = options.scope && (await savedSignIn(home, address.url)).signIn?.scope;
  const signIn = await throughBrowser(name, address, granted ? `${granted} ${options.scope}` : options.scope).catch(
    (error) => {
      throw new Refusal(plain(`The sign-in to ${name} failed: ${messageOf(error).replace(/\.$/, "")}.`));
    },
  );
  const notes = await changingSignIns(home, () => saveSignIn(home, address.url, signIn, !!options.file));
  const [check] = await checkServers(process.env, process.cwd(), name);
  const outcome = check?.fault ?? `Signed in to ${name}. See its tools with: baton mcp`;
  report(options, check, () => plain([...notes, outcome].join("\n")));
  if (!check?.ok) process.exitCode = 1;
}

async function throughBrowser(name: string, address: RemoteEndpoint, scope: string | undefined) {
  const { promise, resolve, reject } = Promise.withResolvers<URLSearchParams>();
  let state: string | undefined;
  const take = (url: string) => {
    const query = URL.parse(url.trim())?.searchParams;
    const isOurs = !!query && query.get("state") === state;
    if (isOurs) resolve(query);
    return isOurs;
  };
  const { callbackPort } = address.oauth;
  const listener = Bun.serve({
    hostname: "127.0.0.1",
    port: callbackPort ?? 0,
    fetch: ({ url }) =>
      new Response(take(url) ? "You can close this page, and go back to baton." : "This is not baton's sign-in.", {
        headers: { connection: "close" },
      }),
  });
  const over = new AbortController();
  const timer = setTimeout(
    reject,
    LOGIN_MINUTES * 60_000,
    new Error(`it was not finished in ${LOGIN_MINUTES} minutes`),
  );
  async function visit(page: URL, expected: string) {
    state = expected;
    await write(signInAt(plain(name), page.href) + (process.stdin.isTTY ? "Address: " : ""), "stderr");
    if (process.stdin.isTTY) openBrowser(page.href);
    pipedLine(over.signal).then(
      (line) => take(line) || reject(new Error("that address is not from this sign-in")),
      reject,
    );
    return promise;
  }
  try {
    // An app that was registered by hand for other programs names localhost.
    const redirectUrl = `http://${callbackPort ? "localhost" : "127.0.0.1"}:${listener.port}/callback`;
    return await signInTo(address, { redirectUrl, visit }, scope);
  } finally {
    clearTimeout(timer);
    over.abort();
    if (state && process.stdin.isTTY) await write("\n", "stderr");
    void listener.stop();
    listener.unref();
  }
}

export async function logOut(name: string | undefined, options: Output): Promise<void> {
  const notes = await removeSignIn(homeOf(process.env), addressOf(name).url);
  if (!notes) throw new Refusal(`You are not signed in to ${name}.`);
  report(options, { name }, () => plain([`The sign-in to ${name} is deleted.`, ...notes].join("\n")));
}
