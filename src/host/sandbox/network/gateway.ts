/**
 * The proxy through which a task's commands reach the hosts that they were allowed. It listens on the task's loopback,
 * and knows each command by the password in its proxy variables.
 */
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createListener, type Socket } from "node:net";
import { createSecureContext, type SecureContext, TLSSocket } from "node:tls";
import { messageOf, Refusal } from "../../../../sync/refusal";
import type { StepContext } from "../../../agent/ports";
import { endpointOf, type Target, targetOf, zoneOf } from "../../../task/policy/addresses";
import { GitConfig } from "../../git/config";
import type { ToolContext } from "../../home/tool-context";
import { CachedPromise } from "../../os/cached-promise";
import type { Environment } from "../../shell/environment";
import type { ProxyAccess } from "../../shell/shell";
import { machinePorts } from "../../shell/sockets";
import type { WorkerPool } from "../../shell/worker-pool";
import type { TaskLoopback } from "../backend";
import { Bridge, CHANNEL } from "./bridge";
import { certificatesFor } from "./certificate";
import { splice, unbracketed } from "./dial";
import { Listener, listenOnLoopback, portOf } from "./forward";
import { Kit, proxyLoginOf, proxyVariables } from "./kit";
import { HttpRelay, trustedAuthorities } from "./logins";
import { Permit } from "./permit";
import { UserPrograms } from "./user-programs";

/** Above the range from which Linux picks ports, and not one that servers use. */
const TASK_PORT = 61080;

/** One command, as the proxy knows it. */
interface Client {
  permit: Permit;
  relay: HttpRelay;
  /** Set if it is on the task's own loopback. */
  loopback?: TaskLoopback;
  bridge?: Bridge;
  identity?: SecureContext;
}

export interface Admission {
  permit: Permit;
  environment: Environment;
  kit?: string;
}

export class Gateway {
  private readonly clients = new Map<string, Client>();
  /** Connections whose requests are for one origin, or else for the one that each names, and are one command's. */
  private readonly opened = new WeakMap<object, { client: Client; origin?: URL }>();
  private readonly listeners = { task: new CachedPromise<Listener>(), machine: new CachedPromise<Listener>() };
  /** The machine's ports that are passed on to the task's loopback. */
  private readonly localPorts = new Map<number, Promise<Listener | undefined>>();
  private readonly http = createServer({ requestTimeout: 0, requireHostHeader: false })
    .on("request", (request, response) => this.request(request, response).catch((error) => refuse(response, error)))
    .on("connect", (request: IncomingMessage, socket: Socket, head: Buffer) => {
      if (head.length > 0) socket.unshift(head);
      this.tunnel(request, socket).catch((error) => socket.end(`HTTP/1.1 ${statusOf(error)}\r\n\r\n`));
    });

  constructor(
    private readonly context: ToolContext,
    private readonly pool: WorkerPool,
  ) {}

  /** `loopback` is unset for a command on the machine's own. The caller must close the permit. */
  async admit(
    access: ProxyAccess,
    base: Environment,
    loopback: TaskLoopback | undefined,
    widen: StepContext["widen"],
  ): Promise<Admission> {
    const { context } = this;
    const permit = new Permit(access, context.variables, widen);
    try {
      const programs =
        (access.logins.length > 0 || access.signature) &&
        new UserPrograms(context, await GitConfig.read(context, context.workspace));
      const origins = access.logins.map(({ url }) => new URL(url));
      const secured = origins.filter(({ protocol }) => protocol === "https:").map(({ hostname }) => hostname);
      const secure = programs
        ? { programs, authorities: secured.length > 0 ? trustedAuthorities(context, programs) : "" }
        : undefined;
      const made = secured.length > 0 ? certificatesFor(secured) : undefined;
      const relay = new HttpRelay(context, permit, secure);
      const client = {
        permit,
        relay,
        loopback,
        bridge: secure && new Bridge(permit, secure.programs, context.workspace),
        identity: made && createSecureContext(made),
      };
      this.clients.set(proxyLoginOf(permit), client);
      permit.resources.defer(() => this.dismiss(permit));

      const port = await this.listen(loopback);
      if (loopback) await this.passLocalPorts(access, loopback);
      const isAnnounced = !access.isUnannounced && access.hosts.length + access.askable.length > 0;
      const proxiesLoopback = !loopback && origins.some(({ hostname }) => zoneOf(hostname) === "loopback");
      const proxied = isAnnounced ? proxyVariables(base, permit, port, proxiesLoopback) : base;
      const forMaven = isAnnounced && access.runsMaven;
      if (!secure && !forMaven) return { permit, environment: proxied };
      const kit = new Kit(context, permit);
      const environment = forMaven ? kit.equipMaven(proxied, port) : proxied;
      if (!secure) return { permit, kit: kit.folder, environment };
      if (access.logins.some(({ from }) => from === "gh")) await this.listenForGh(client, kit.ghSocket);
      return {
        permit,
        kit: kit.folder,
        environment: kit.equip(environment, port, made && `${made.authority}${secure.authorities}\n`),
      };
    } catch (error) {
      permit.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    for (const { permit } of [...this.clients.values()]) permit.close();
    for (const listener of Object.values(this.listeners)) (await listener.take())?.close();
  }

  private async listen(loopback: TaskLoopback | undefined): Promise<number> {
    const open = async () =>
      new Listener(await (loopback?.listen(TASK_PORT) ?? listenOnLoopback(0)), (socket) =>
        this.http.emit("connection", socket),
      );
    return portOf((await this.listeners[loopback ? "task" : "machine"].get(open)).server);
  }

  private async listenForGh(client: Client, path: string): Promise<void> {
    const listener = new Listener(createListener().listen(path), (socket) => this.serve(client, socket));
    client.permit.resources.defer(() => listener.close());
    await once(listener.server, "listening");
  }

  private usersOf(port: number): Client[] {
    return [...this.clients.values()].filter(
      ({ permit, loopback }) => loopback && permit.names({ host: "localhost", port }),
    );
  }

  /** So that a program which knows nothing of proxies, such as a database's client, finds the port where it expects. */
  private async passLocalPorts({ hosts }: ProxyAccess, loopback: TaskLoopback): Promise<void> {
    const local = hosts.flatMap((name) => endpointOf(name) ?? []).filter(({ host }) => zoneOf(host) === "loopback");
    const all = local.some(({ port }) => !port) ? await machinePorts() : [];
    for (const port of new Set([...all, ...local.flatMap((endpoint) => endpoint.port ?? [])])) {
      const accept = (socket: Socket) =>
        this.acceptLocal(socket, { host: local.find((one) => one.port === port)?.host ?? "localhost", port });
      // If a server of the task's has the port, commands reach that one.
      const listening =
        this.localPorts.get(port) ??
        loopback.listen(port).then(
          (server) => new Listener(server, accept),
          () => undefined,
        );
      this.localPorts.set(port, listening);
      await listening;
    }
  }

  private dismiss(permit: Permit): void {
    this.clients.delete(proxyLoginOf(permit));
    for (const [port, listening] of this.localPorts) {
      if (this.usersOf(port).length > 0) continue;
      this.localPorts.delete(port);
      void listening.then((listener) => listener?.close());
    }
  }

  /** All of a task's processes share its loopback, so while others run, a connection's owner is looked up in /proc. */
  private async ownerOf(socket: Socket, candidates: Client[]): Promise<Client> {
    const [first] = candidates;
    const isAlone = candidates.length === 1 && this.pool.busy.every(({ worker }) => worker === first?.permit.worker);
    for (const client of candidates) {
      const sockets = isAlone || !client.loopback ? undefined : await client.permit.worker?.sockets?.();
      if (!sockets || sockets.some(({ port, isListening }) => !isListening && port === socket.remotePort))
        return client;
    }
    throw new Refusal("baton's sandbox did not let this process connect.");
  }

  private async acceptLocal(socket: Socket, target: Target): Promise<void> {
    const client = await this.ownerOf(socket, this.usersOf(target.port));
    const origins = client.permit.access.logins.map(({ url }) => new URL(url));
    const origin = origins.find(
      (url) => url.protocol !== "ssh:" && zoneOf(url.hostname) === "loopback" && targetOf(url).port === target.port,
    );
    if (origin) this.serve(client, socket, origin);
    else splice(client.permit.keep(socket), await client.permit.connect(target));
  }

  private clientOf({ headers }: IncomingMessage): Client {
    const client = this.clients.get(headers["proxy-authorization"] ?? "");
    if (!client) throw new Unidentified("baton's proxy needs the login in the command's HTTPS_PROXY.");
    return client;
  }

  /** Reads a connection as HTTP, inside TLS if its origin has that. */
  private serve(client: Client, socket: Socket, origin?: URL): void {
    const { permit, identity: secureContext } = client;
    permit.keep(socket);
    const stream =
      origin?.protocol === "https:" ? permit.keep(new TLSSocket(socket, { isServer: true, secureContext })) : socket;
    this.opened.set(stream, { client, origin });
    this.http.emit("connection", stream);
  }

  private async tunnel(request: IncomingMessage, socket: Socket): Promise<void> {
    const claimed = this.clientOf(request);
    const [, id, channel] = CHANNEL.exec(request.url ?? "") ?? [];
    // The bridge's script may have closed a channel already, so its owner cannot be looked up.
    if (id && channel) return claimed.bridge?.accept(id, channel, claimed.permit.keep(socket));
    const client = await this.ownerOf(socket, [claimed]);
    const { permit, relay, loopback } = client;
    const origin = new URL(`https://${request.url}`);
    const target = targetOf(origin);
    const isTasks = loopback && zoneOf(target.host) === "loopback" && !permit.names(target);
    if (!isTasks) await permit.check(target);
    // Some clients tunnel plain HTTP too.
    const signedIn = [origin, new URL(`http://${request.url}`)].find((url) => !isTasks && relay.signsInAt(url));
    const upstream = signedIn
      ? undefined
      : await (isTasks ? loopback.connect(unbracketed(target.host), target.port) : permit.connect(target));
    socket.write("HTTP/1.1 200 Connected\r\n\r\n");
    if (upstream) splice(permit.keep(socket), upstream);
    else this.serve(client, socket, signedIn);
  }

  private async request(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const known = this.opened.get(request.socket);
    const client = known?.client ?? (await this.ownerOf(request.socket, [this.clientOf(request)]));
    const base = known && (known.origin?.origin ?? `https://${request.headers.host}`);
    await client.relay.relay(new URL(`${base ?? ""}${request.url}`), request, response);
  }
}

class Unidentified extends Refusal {}

const CHALLENGE = 'Basic realm="baton"';

const statusOf = (error: unknown): string =>
  error instanceof Unidentified
    ? `407 Proxy Authentication Required\r\nProxy-Authenticate: ${CHALLENGE}\r\nContent-Length: 0\r\nConnection: close`
    : error instanceof Refusal
      ? "403 Refused by baton's sandbox"
      : "502 Bad Gateway";

function refuse(response: ServerResponse, error: unknown): void {
  if (response.headersSent) response.destroy();
  else
    response
      .writeHead(Number.parseInt(statusOf(error), 10), { "proxy-authenticate": CHALLENGE, connection: "close" })
      .end(`${messageOf(error)}\n`);
}
