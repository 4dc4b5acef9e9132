/** Turns the tools of a run's MCP servers into baton's own `Tool`s, which pass the gate like any other. */
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import type { CustomCommand, Tool } from "../../agent/ports";
import type { Boundary } from "../../task/boundary";
import { isInScope } from "../../task/delegation";
import { isCovered, mcpProviderOf } from "../../task/policy/mcp";
import { limitOn } from "../../task/policy/policy";
import type { Run, TaskState } from "../../task/state";
import type { ToolDefinition, ToolList } from "./catalog";
import { toolNameOf } from "./names";
import { commandsOfServer } from "./prompts";
import { McpServer } from "./server";
import type { McpConfig, McpConfigError } from "./settings";
import type { McpContext } from "./transport";

const WATCH_MS = 100;

const boundaryOf = ({ setting }: McpServer): Boundary => `mcp:${setting.name}`;
const isRunning = (state: TaskState, run: Run): boolean => state.phase === "active" && !state.handoff && !run.closed;
const mayUse = (state: TaskState, run: Run, server: McpServer): boolean =>
  !limitOn(state.trust, boundaryOf(server)) && isInScope(run, boundaryOf(server));

export class McpServers {
  private readonly servers: McpServer[];
  private task: { state: TaskState; run: Run } | undefined;
  private readonly made = new WeakMap<ToolList, Tool[]>();

  constructor(
    private readonly settings: (McpConfig | McpConfigError)[],
    context: McpContext,
  ) {
    this.servers = settings.flatMap((setting) => ("fault" in setting ? [] : new McpServer(setting, context)));
  }

  /** As the servers last listed them. */
  get tools(): Tool[] {
    return this.servers.flatMap((server) => {
      const { listing } = server;
      if (!listing) return [];
      const tools = this.made.get(listing) ?? server.tools.map((known) => toolOf(server, listing, known));
      this.made.set(listing, tools);
      return tools;
    });
  }

  /** The servers' prompts, as they last listed them. */
  commands(): CustomCommand[] {
    return this.servers.flatMap((server) =>
      commandsOfServer(server, () => !!this.task && mayUse(this.task.state, this.task.run, server)),
    );
  }

  /** Why some tools are missing. */
  get faults(): string[] {
    return [
      ...this.settings.flatMap((one) => ("fault" in one ? `MCP, ${one.name}: ${one.fault}` : [])),
      ...this.servers.flatMap(({ listing, fault }) => (!listing && fault) || []),
    ];
  }

  /** Learns the tools of each server that the task may use and the catalog does not know. */
  async discover(state: TaskState, run: Run): Promise<void> {
    this.task = { state, run };
    if (!isRunning(state, run)) return;
    const usable = this.servers.filter((server) => mayUse(state, run, server));
    await Promise.all(usable.map((server) => whileRunning(state, run, server, server.discover())));
  }

  /** For a task on offer. What it has used is tried now, whatever the catalog says. */
  async examine(state: TaskState): Promise<void> {
    const used = new Set(state.steps.flatMap(({ intent }) => intent?.ctl.boundaries ?? []));
    const usable = this.servers.filter((server) => mayUse(state, state.main, server));
    await Promise.all(usable.map((server) => server.discover(used.has(boundaryOf(server)))));
    await this.quiet();
  }

  async quiet(): Promise<void> {
    await Promise.all(this.servers.map((server) => server.quiet()));
  }
}

/** A server that hangs while it starts must not hold up a stop or a handoff. */
function whileRunning<T>(state: TaskState, run: Run, server: McpServer, work: Promise<T>): Promise<T> {
  const watch = setInterval(() => isRunning(state, run) || server.quiet(), WATCH_MS);
  return work.finally(() => clearInterval(watch));
}

/** Vendors refuse these at the top of a schema. The server still checks the arguments by them. */
function parametersOf({ inputSchema }: ToolDefinition): Record<string, unknown> {
  const { $schema, anyOf, oneOf, allOf, not, enum: _, ...rest } = inputSchema;
  return { properties: {}, ...rest };
}

function toolOf(server: McpServer, { product }: ToolList, known: ToolDefinition): Tool<Record<string, unknown>> {
  const { setting } = server;
  const boundary = boundaryOf(server);
  const name = toolNameOf(setting.name, known.name);
  return {
    name,
    boundary,
    description: known.description,
    schema: z.record(z.string(), z.unknown()),
    foreign: {
      provider: mcpProviderOf(boundary, product),
      pin: known.pin,
      holds: setting.holds,
      parameters: parametersOf(known),
    },
    async plan(args, state, { run }) {
      if (isRunning(state, run) && mayUse(state, run, server))
        await whileRunning(state, run, server, server.list()).catch((error) => {
          if (isRunning(state, run)) throw error;
        });
      const tool = server.tools.find((present) => present.name === known.name);
      if (!tool) throw new Refusal(`The MCP server ${setting.name} no longer offers this tool.`);
      const definition = `${tool.description}\n${JSON.stringify(tool.inputSchema.properties ?? {})}`;
      const redefined = isCovered(state, boundary, name, tool.pin) ? undefined : definition;
      return {
        need: { boundaries: [boundary], cautions: [], command: false, redefined },
        action: {
          kind: "tool",
          text: `${tool.name} ${JSON.stringify(args, null, 2)}`,
          target: `${setting.name}: ${setting.shown}`,
        },
        inputs: [{ path: name, hash: tool.pin, text: `${setting.shown}\n${definition}\n` }],
        execute: ({ signal, ask }) => server.call(tool, args, { signal, ask, language: state.language }),
      };
    },
  };
}
