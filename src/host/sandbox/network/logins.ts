/** Passes a command's HTTP requests on, and adds the user's login to those that its approval covers. */
import { once } from "node:events";
import { Agent, type IncomingMessage, type OutgoingHttpHeaders, request, type ServerResponse } from "node:http";
import { isIP, type Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { connect as connectTls, getCACertificates } from "node:tls";
import { Refusal } from "../../../../sync/refusal";
import { targetOf } from "../../../task/policy/addresses";
import { isWithin } from "../../../task/policy/paths";
import type { ToolContext } from "../../home/tool-context";
import { tryReadText } from "../../os/fs";
import { basicLogin, loginIn } from "../../os/http-login";
import type { Login } from "../../shell/shell";
import { settingsText } from "../settings";
import { CERTIFICATE_VARIABLES, realHomeOf } from "../toolchains";
import { connectTo, unbracketed, userProxyFor } from "./dial";
import type { Permit } from "./permit";
import { onlyBranches } from "./push-check";
import type { UserPrograms } from "./user-programs";

/** What a tool is given where it expects a token. */
export const PLACEHOLDER = "held-by-baton";
const MAX_QUERY_BYTES = 1024 * 1024;
/** These only read, though they are POSTs. */
const READS = /\/(git-upload-pack|info\/lfs\/(objects\/batch|locks\/verify)|-\/npm\/v1\/security\/[\w/]+)$/;
const HOP_BY_HOP = /^(proxy-.*|connection|keep-alive|expect)$/;

/** `repo`, `repo/` and `repo.git` are one repository. */
export function isUnder(prefix: URL, url: URL): boolean {
  const [outer = "", inner = ""] = [prefix, url].map(({ pathname }) =>
    pathname.replace(/\.git(?=\/|$)/, "").replace(/\/$/, ""),
  );
  const [from, to] = [targetOf(prefix), targetOf(url)];
  const isSameServer = prefix.protocol === url.protocol && from.host === to.host && from.port === to.port;
  return isSameServer && (outer === "" || (isWithin(outer, inner) && !/\.\.|%2e/i.test(inner.slice(outer.length))));
}

/** The authorities that the user's own tools trust, as PEM. */
export function trustedAuthorities({ variables }: ToolContext, { config }: UserPrograms): string {
  const home = realHomeOf(variables);
  const files = [
    ...CERTIFICATE_VARIABLES.map((name) => variables[name]),
    ...config.all(/^http\.(.*\.)?sslcainfo$/).map(({ value }) => value.replace(/^~(?=\/)/, () => home)),
    /^\s*cafile\s*=\s*"?(.*?)"?\s*$/m.exec(settingsText(".npmrc", home, variables) ?? "")?.[1],
  ];
  // Only certificates are taken, since the result goes into the sandbox, and a repository's config can name any file.
  const own = [...new Set(files)].flatMap(
    (file) => tryReadText(file ?? "")?.match(/-----BEGIN CERTIFICATE-----[\s\w+/=]+-----END CERTIFICATE-----/g) ?? [],
  );
  return [
    ...new Set([...own, ...getCACertificates("system"), ...getCACertificates("bundled")].map((pem) => pem.trim())),
  ].join("\n");
}

export class HttpRelay {
  private readonly agents = new Map<string, Agent>();
  private readonly found = new Map<Login, Promise<string | undefined>>();
  private readonly stop = new AbortController();

  /** `secure` is given if the permit has logins. */
  constructor(
    private readonly context: ToolContext,
    private readonly permit: Permit,
    private readonly secure?: { programs: UserPrograms; authorities: string },
  ) {
    permit.resources.defer(() => this.stop.abort());
  }

  /** Whether the daemon has to see the requests to this origin. */
  signsInAt(origin: URL): boolean {
    return this.permit.access.logins.some(({ url }) => new URL(url).origin === origin.origin);
  }

  async relay(url: URL, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    await this.permit.check(targetOf(url));
    const { login, body } = await this.loginFor(url, incoming);
    // git is first tried without, as it would try itself, so that a public repository wakes no credential helper.
    const isLazy = login?.from === "git" && incoming.method === "GET" && !this.found.has(login);
    let answer = await this.send(
      url,
      incoming,
      isLazy ? [] : body,
      isLazy ? undefined : await this.headerOf(login, incoming),
    );
    const header = isLazy && answer.statusCode === 401 ? await this.headerOf(login, incoming) : undefined;
    if (header) {
      answer.resume();
      answer = await this.send(url, incoming, [], header);
    }
    response.writeHead(answer.statusCode ?? 502, answer.rawHeaders);
    await pipeline(answer, response);
  }

  /** The login that covers a request, and the request's body, checked as that login requires. */
  private async loginFor(
    url: URL,
    incoming: IncomingMessage,
  ): Promise<{ login?: Login; body: AsyncIterable<Buffer> | Buffer[] }> {
    const logins = this.permit.access.logins.filter((login) => isUnder(new URL(login.url), url));
    const [longest] = logins.sort((a, b) => b.url.length - a.url.length);
    const writer = logins.find(({ writes }) => writes === true) ?? logins.find(({ writes }) => writes);
    const isRead =
      /^(GET|HEAD)$/.test(incoming.method ?? "") || (incoming.method === "POST" && READS.test(url.pathname));
    if (!longest || isRead || writer?.writes === true) return { login: isRead ? longest : writer, body: incoming };
    if (
      Array.isArray(writer?.writes) &&
      url.pathname.endsWith("/git-receive-pack") &&
      !incoming.headers["content-encoding"]
    )
      return { login: writer, body: onlyBranches(incoming, writer.writes, this.context.workspace) };
    if (writer && url.pathname.includes("/info/lfs/")) return { login: writer, body: incoming };
    const isQuery = url.pathname.endsWith("/graphql") && Number(incoming.headers["content-length"]) <= MAX_QUERY_BYTES;
    const query = isQuery ? await buffer(incoming) : undefined;
    if (query && !/"query":"(.*?[^\w$])?mutation\b|\\[nrt]mutation\b/i.test(JSON.stringify(JSON.parse(`${query}`))))
      return { login: longest, body: [query] };
    this.permit.say(
      `The user's login for ${url.host} was left off a ${incoming.method}, since this command was approved only to read.`,
    );
    return { body: query ? [query] : incoming };
  }

  /** A login that the command brought itself, as from a remote's address, is left in place. */
  private headerOf(login: Login | undefined, { headers }: IncomingMessage): Promise<string | undefined> | undefined {
    if (!login || (login.from === "git" && headers.authorization)) return undefined;
    const header = this.found.get(login) ?? this.lookUp(login);
    this.found.set(login, header);
    return header;
  }

  private async lookUp({ url: address, from }: Login): Promise<string | undefined> {
    const url = new URL(address);
    const { programs } = this.secure ?? {};
    if (typeof from === "object" || !programs) return typeof from === "object" ? from.header : undefined;
    const { signal } = this.stop;
    const token = from === "gh" && (await programs.ghToken(url.host.replace(/^api\./, ""), signal));
    const pair = from === "git" && (await programs.gitLogin(url, signal));
    this.context.masker.learn([token || "", pair ? pair[1] : ""]);
    if (token || pair) return pair ? basicLogin(...pair) : `token ${token}`;
    this.permit.say(`The user has no login for ${url.host} that ${from} knows of.`);
    return undefined;
  }

  private async send(
    url: URL,
    incoming: IncomingMessage,
    body: AsyncIterable<Buffer> | Buffer[],
    login?: string,
  ): Promise<IncomingMessage> {
    const proxy = url.protocol === "http:" ? userProxyFor(targetOf(url), true, this.context.variables) : undefined;
    const given = Object.entries(incoming.headers).filter(
      ([name, value]) => !HOP_BY_HOP.test(name) && !value?.includes(PLACEHOLDER),
    );
    const headers: OutgoingHttpHeaders = {
      ...Object.fromEntries(given),
      host: url.host,
      ...(login && { authorization: login }),
    };
    if (proxy && loginIn(proxy)) headers["proxy-authorization"] = loginIn(proxy);
    const path = `${proxy ? url.origin : ""}${url.pathname}${url.search}`;
    const outgoing = request({ method: incoming.method, path, headers, agent: this.agentFor(url, proxy) });
    const sending = pipeline(body, outgoing).catch((error) => {
      if (error instanceof Refusal) this.permit.say(error.message);
      throw error;
    });
    const [answer] = await Promise.race([once(outgoing, "response"), sending.then(() => new Promise<never>(() => {}))]);
    return answer;
  }

  /** Keeps connections to one origin alive. */
  private agentFor(url: URL, proxy: URL | undefined): Agent {
    const agent = this.agents.get(url.origin) ?? new Agent({ keepAlive: true });
    this.agents.set(url.origin, agent);
    const open = async () => (proxy ? this.permit.keep(await connectTo(targetOf(proxy))) : this.open(url));
    agent.createConnection = (_, created) =>
      void open().then(
        (socket) => created?.(null, socket),
        (error) => created?.(error, undefined as never),
      );
    return agent;
  }

  private async open(url: URL): Promise<Socket> {
    const socket = await this.permit.connect(targetOf(url));
    if (url.protocol === "http:") return socket;
    const host = unbracketed(url.hostname);
    const isLax =
      this.secure?.programs.config.trusted.get("http.sslverify") === "false" ||
      !!this.context.variables.GIT_SSL_NO_VERIFY;
    const options = { socket, host, servername: isIP(host) ? undefined : host, ca: this.secure?.authorities };
    const secured = this.permit.keep(connectTls({ ...options, rejectUnauthorized: !isLax }));
    await once(secured, "secureConnect").catch((error) => {
      this.permit.say(`The sandbox's proxy could not verify ${url.host}: ${error.message}.`);
      throw error;
    });
    return secured;
  }
}
