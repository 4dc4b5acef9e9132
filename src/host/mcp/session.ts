/** One connection to one server, through the official SDK. This is the costly part, loaded when a server is needed. */

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  ErrorCode,
  ListToolsResultSchema,
  McpError,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import { messageOf, Refusal } from "../../../sync/refusal";
import { CachedPromise } from "../os/cached-promise";
import { nodeCrypto } from "../os/crypto";
import { codeOf } from "../os/fs";
import type { ToolDefinition, ToolList } from "./catalog";
import type { McpConfig } from "./settings";
import { MAX_MESSAGE_BYTES } from "./stdio-transport";
import { connectTo, type McpConnection, type McpContext } from "./transport";

const MAX_CALL_MS = 3_600_000;
const PING_MS = 5000;
const MAX_TOOLS = 1000;
const MAX_DESCRIPTION_CHARS = 4000;
const MAX_SCHEMA_CHARS = 100_000;
const MAX_LOG_CHARS = 1000;

export class McpSession {
  isOpen = true;
  private readonly client = new Client({ name: "baton", version: VERSION });
  private readonly connection: McpConnection;
  private log = "";
  /** Why baton ended it, if the server was to blame. */
  private fault: string | undefined;
  private readonly closing = new CachedPromise<void>();
  private readonly ready: Promise<void>;

  constructor(
    private readonly setting: McpConfig,
    private readonly context: McpContext,
    private readonly onListChanged: () => void,
  ) {
    const log = context.masker.stream();
    this.connection = connectTo(setting.address, context, {
      onLog: (text) => {
        this.log = (this.log + log.push(text)).slice(-MAX_LOG_CHARS);
      },
      onTooLarge: () => this.closeWithFault(`it sent over ${MAX_MESSAGE_BYTES >> 20} MB at once. Ask it for less`),
    });
    this.client.onclose = () => {
      this.isOpen = false;
    };
    this.client.fallbackNotificationHandler = async ({ method }) => {
      if (method === "notifications/tools/list_changed") this.onListChanged();
    };
    this.ready = this.client.connect(this.connection.transport, { timeout: setting.timeoutMs });
  }

  /** What it offers at this moment. A server need not announce a change, so it is asked each time. */
  list(): Promise<ToolList> {
    return this.explaining(async () => {
      const product = this.context.masker.text(this.client.getServerVersion()?.name ?? "").slice(0, 100);
      const tools: Tool[] = [];
      let cursor: string | undefined;
      for (let pages = 0; this.client.getServerCapabilities()?.tools && (pages === 0 || cursor); pages++) {
        const request = { method: "tools/list", params: { cursor } };
        const page = await this.client.request(request, ListToolsResultSchema, { timeout: this.setting.timeoutMs });
        tools.push(...page.tools.slice(0, MAX_TOOLS + 1));
        if (Math.max(pages, tools.length) > MAX_TOOLS) throw new Refusal(`it offers over ${MAX_TOOLS} tools`);
        cursor = page.nextCursor;
      }
      const callable = tools.filter(({ execution }) => execution?.taskSupport !== "required");
      const unique = new Map(callable.map((tool) => [tool.name, tool]));
      return { product, tools: [...unique.values()].map((tool) => this.define(product, tool)) };
    });
  }

  /** After an abort or a silence, returns only when the server's program is dead: nothing else ends its work for sure. */
  call(name: string, args: unknown, signal: AbortSignal): Promise<CallToolResult> {
    const { client, setting } = this;
    // Over HTTP a broken stream is all that shows of a server's death.
    if (setting.address.transport !== "stdio")
      client.onerror = () => {
        client.onerror = undefined;
        client.ping({ timeout: PING_MS }).catch(() => this.closeWithFault("the connection to it was lost"));
      };
    const timing = { timeout: setting.timeoutMs, resetTimeoutOnProgress: true, maxTotalTimeout: MAX_CALL_MS };
    const request = { method: "tools/call", params: { name, arguments: args } };
    return this.explaining(
      () => client.request(request, CallToolResultSchema, { ...timing, signal, onprogress() {} }),
      signal,
    ).finally(() => {
      client.onerror = undefined;
    });
  }

  close(): Promise<void> {
    this.isOpen = false;
    return this.closing.get(async () => {
      await this.connection.endSession?.();
      await this.connection.transport.close();
    });
  }

  private closeWithFault(fault: string): void {
    this.fault ??= fault;
    void this.close();
  }

  private define(
    product: string,
    { name, title, description = title ?? "", inputSchema, outputSchema }: Tool,
  ): ToolDefinition {
    const { masker } = this.context;
    const schema = masker.json(JSON.stringify(inputSchema));
    if (schema.length > MAX_SCHEMA_CHARS && this.setting.offers(name))
      throw new Refusal(`the schema of ${name} is over ${MAX_SCHEMA_CHARS} characters. List it under excludeTools`);
    return {
      name,
      description: masker.text(description).slice(0, MAX_DESCRIPTION_CHARS).toWellFormed(),
      inputSchema: JSON.parse(schema),
      pin: nodeCrypto.hash(
        JSON.stringify([this.setting.identity, product, name, description, inputSchema, outputSchema]),
      ),
    };
  }

  private async explaining<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    try {
      await this.ready;
      return await work();
    } catch (error) {
      const code = codeOf(error);
      const isAnswer = error instanceof McpError && code !== ErrorCode.RequestTimeout && this.isOpen;
      if (isAnswer && signal && !signal.aborted) throw new Refusal(`it answered: ${error.message}`, "answered");
      await this.close();
      throw new Refusal(signal?.aborted ? "the call was cut short" : (this.fault ?? this.causeOf(error)));
    }
  }

  private causeOf(error: unknown): string {
    const code = codeOf(error);
    const said = this.log.trim() && `. Its last words: ${this.log.trim()}`;
    if (code === ErrorCode.RequestTimeout)
      return `it did not answer within ${this.setting.timeoutMs / 1000} s. If it needs longer, raise its "timeout"${said}`;
    if (code === ErrorCode.ConnectionClosed || code === "EPIPE") return `it exited${said}`;
    if (code === 401 || code === 403)
      return `it refused the credentials (HTTP ${code}). Give it a token under "headers": baton does not sign in by OAuth`;
    const status = typeof code === "number" && code >= 400 ? ` (HTTP ${code})` : "";
    return this.context.masker.text(messageOf(error)).slice(0, MAX_LOG_CHARS) + status + said;
  }
}
