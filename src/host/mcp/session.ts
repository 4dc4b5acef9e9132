/** One connection to one server, through the official SDK. This is the costly part, loaded when a server is needed. */

import {
  type CallToolResult,
  Client,
  type ElicitRequestParams,
  type GetPromptResult,
  InsufficientScopeError,
  ProtocolError,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Tool,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import { messageOf, Refusal } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import { CachedPromise } from "../os/cached-promise";
import { codeOf } from "../os/fs";
import type { PromptDefinition, ToolDefinition, ToolList } from "./catalog";
import { type Caller, elicit } from "./elicitation";
import { definitionOf, promptsOf, resourceTool, toolsOf } from "./listing";
import { needsSignIn } from "./oauth";
import { useResources } from "./resources";
import { hasOwnToken, type McpConfig } from "./settings";
import { MAX_MESSAGE_BYTES } from "./stdio-transport";
import { connectTo, type McpConnection, type McpContext } from "./transport";

const MAX_CALL_MS = 3_600_000;
/** The longest that a timer can run. */
const NEVER_MS = 2 ** 31 - 1;
const PING_MS = 5000;
const MAX_LOG_CHARS = 1000;

/** The request that is under way. `time` runs its clock afresh, or stops it. */
type Running = Caller & { time(isRunning: boolean): void };

export class McpSession {
  isOpen = true;
  private connection: McpConnection | undefined;
  private log = "";
  /** Why baton ended it, if the server was to blame. */
  private fault: string | undefined;
  private readonly closing = new CachedPromise<void>();
  private readonly ready: Promise<Client>;
  private tools: Tool[] = [];
  private prompts: PromptDefinition[] | undefined;
  private running: Running | undefined;
  private readonly questions = new SerialQueue();

  constructor(
    private readonly setting: McpConfig,
    private readonly context: McpContext,
    private readonly onListChanged: () => void,
  ) {
    this.ready = this.negotiate();
  }

  /**
   * Protocol 2026-07-28 opens with `server/discover`, and earlier ones with `initialize`. Some programs exit or hang at
   * any other first request, so a program gets `initialize` first, and the new opening if it refuses that.
   */
  private async negotiate(): Promise<Client> {
    const isHttp = this.setting.address.transport === "http";
    try {
      return await this.open(isHttp ? "auto" : "legacy");
    } catch (error) {
      const isOtherVersion = isHttp
        ? codeOf(error) === SdkErrorCode.EraNegotiationFailed
        : error instanceof ProtocolError;
      if (!isOtherVersion || this.setting.address.transport === "sse") throw error;
      await this.connection?.transport.close();
      if (!this.isOpen) throw error;
      return this.open(isHttp ? "legacy" : "auto");
    }
  }

  private async open(mode: "auto" | "legacy"): Promise<Client> {
    const { setting, context } = this;
    const onChanged = () => {
      this.prompts = undefined;
      this.onListChanged();
    };
    const watch = { autoRefresh: false, debounceMs: 0, onChanged };
    const client = new Client(
      { name: "baton", version: VERSION },
      {
        capabilities: { elicitation: { form: {}, url: {} } },
        versionNegotiation: { mode },
        listChanged: { tools: watch, prompts: watch },
      },
    );
    // A server can send these without having said that it would.
    client.fallbackNotificationHandler = async ({ method }) => {
      if (/^notifications\/(tools|prompts)\/list_changed$/.test(method)) onChanged();
    };
    client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) => this.ask(params, mcpReq.signal));
    const log = context.masker.stream();
    this.connection = connectTo(setting, context, {
      onLog: (text) => {
        this.log = (this.log + log.push(text)).slice(-MAX_LOG_CHARS);
      },
      onTooLarge: () => this.closeWithFault(`it sent over ${MAX_MESSAGE_BYTES >> 20} MB at once. Ask it for less`),
    });
    await client.connect(this.connection.transport, { timeout: setting.timeoutMs });
    client.onclose = () => {
      this.isOpen = false;
    };
    return client;
  }

  /** What it offers at this moment. A server need not announce a change of its tools, so it is asked each time. */
  list(): Promise<ToolList> {
    return this.explaining(async (client) => {
      const { setting } = this;
      const { masker } = this.context;
      const product = masker.text(client.getServerVersion()?.name ?? "").slice(0, 100);
      const options = { timeout: setting.timeoutMs };
      this.tools = await toolsOf(client, options);
      const prompts = this.prompts ?? (await promptsOf(client, options, masker));
      this.prompts = prompts;
      const tools = this.tools.map((tool) => definitionOf(tool, product, setting, masker));
      if (client.getServerCapabilities()?.resources)
        tools.push({ ...definitionOf(resourceTool(this.tools), product, setting, masker), isForResources: true });
      return { product, protocol: client.getNegotiatedProtocolVersion() ?? "", tools, prompts };
    });
  }

  call(
    { name, isForResources }: ToolDefinition,
    args: Record<string, unknown>,
    caller: Caller,
  ): Promise<CallToolResult> {
    const tool = this.tools.find((each) => each.name === name);
    // The SDK copies some arguments to headers by this. The model is given the result whether or not it fits its schema.
    const toolDefinition = tool && { ...tool, outputSchema: undefined };
    return this.request(caller, (client, options) =>
      isForResources
        ? useResources(client, args, options)
        : client.callTool({ name, arguments: args }, { ...options, toolDefinition }),
    );
  }

  prompt(name: string, args: Record<string, string>, signal: AbortSignal): Promise<GetPromptResult> {
    return this.request({ signal }, (client, options) => client.getPrompt({ name, arguments: args }, options));
  }

  /** After an abort or a silence, returns only when the server's program is dead: nothing else ends its work for sure. */
  private request<T>(caller: Caller, send: (client: Client, options: RequestOptions) => Promise<T>): Promise<T> {
    return this.explaining(async (client) => {
      // Over HTTP a broken stream is all that shows of a server's death.
      if (this.setting.address.transport !== "stdio")
        client.onerror = () => {
          client.onerror = undefined;
          const options = { timeout: PING_MS };
          const alive = client.getProtocolEra() === "modern" ? client.discover(options) : client.ping(options);
          alive.catch(() => this.closeWithFault("the connection to it was lost"));
        };
      // The SDK's own clock would go on while the user is being asked.
      const late = new AbortController();
      const [silence, whole] = [this.setting.timeoutMs, MAX_CALL_MS].map((ms) =>
        setTimeout(() => isTimed && late.abort(new SdkError(SdkErrorCode.RequestTimeout, "timed out")), ms),
      );
      let isTimed = true;
      const time = (isRunning: boolean) => {
        isTimed = isRunning;
        for (const timer of [silence, whole]) timer?.refresh();
      };
      const over = new AbortController();
      const signal = AbortSignal.any([caller.signal, late.signal]);
      this.running = { ...caller, signal: AbortSignal.any([signal, over.signal]), time };
      try {
        return await send(client, { signal, timeout: NEVER_MS, onprogress: () => void silence?.refresh() });
      } catch (error) {
        throw error instanceof UrlElicitationRequiredError ? await this.visit(error, signal) : error;
      } finally {
        [client.onerror, this.running] = [undefined, undefined];
        over.abort();
        await this.questions.run(async () => undefined);
        for (const timer of [silence, whole]) clearTimeout(timer);
      }
    }, caller.signal);
  }

  private ask(params: ElicitRequestParams, withdrawn: AbortSignal) {
    const { running } = this;
    return this.questions.run(async () => {
      if (!running) return { action: "cancel" as const };
      running.time(false);
      const signal = AbortSignal.any([running.signal, withdrawn]);
      return elicit(this.setting.name, params, { ...running, signal }).finally(() => running.time(true));
    });
  }

  /** The server has refused the request until the user has been to some pages. The model decides whether to repeat it. */
  private async visit(error: UrlElicitationRequiredError, signal: AbortSignal): Promise<Error> {
    for (const page of error.elicitations) if ((await this.ask(page, signal)).action !== "accept") return error;
    return new ProtocolError(error.code, "The user had to open a page first, and has now done so. Call it again");
  }

  close(): Promise<void> {
    this.isOpen = false;
    return this.closing.get(async () => {
      await this.connection?.endSession?.();
      await this.connection?.transport.close();
    });
  }

  private closeWithFault(fault: string): void {
    this.fault ??= fault;
    void this.close();
  }

  private async explaining<T>(work: (client: Client) => Promise<T>, signal?: AbortSignal): Promise<T> {
    try {
      return await work(await this.ready);
    } catch (error) {
      const isAnswer = error instanceof ProtocolError && this.isOpen;
      if (isAnswer && signal && !signal.aborted) throw new Refusal(`it answered: ${error.message}`, "answered");
      await this.close();
      if (signal?.aborted) throw new Refusal("the call was cut short");
      if (error instanceof InsufficientScopeError)
        throw needsSignIn(this.setting.name, "your sign-in does not cover this", error.requiredScope);
      if (error instanceof Refusal && error.code === "pause") throw error;
      throw new Refusal(this.fault ?? this.causeOf(error));
    }
  }

  private causeOf(error: unknown): string {
    const { name, address, timeoutMs } = this.setting;
    const code = error instanceof SdkHttpError ? error.status : codeOf(error);
    const said = this.log.trim() && `. Its last words: ${this.log.trim()}`;
    if (code === SdkErrorCode.RequestTimeout)
      return `it did not answer within ${timeoutMs / 1000} s. If it needs longer, raise its "timeout"${said}`;
    if (code === SdkErrorCode.ConnectionClosed || code === "EPIPE") return `it exited${said}`;
    if (code === 401 || code === 403) {
      const why = `it refused the credentials (HTTP ${code})`;
      return hasOwnToken(address) ? `${why}. Check its "headers"` : needsSignIn(name, why).message;
    }
    const status = typeof code === "number" && code >= 400 ? ` (HTTP ${code})` : "";
    return this.context.masker.text(messageOf(error)).slice(0, MAX_LOG_CHARS) + status + said;
  }
}
