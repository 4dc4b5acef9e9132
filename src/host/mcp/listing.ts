/** Asks a connected server what it offers, and bounds and masks the answer. */
import { type Client, type Prompt, ProtocolError, type RequestOptions, type Tool } from "@modelcontextprotocol/client";
import { Refusal } from "../../../sync/refusal";
import type { Masker } from "../../task/policy/secrets";
import { nodeCrypto } from "../os/crypto";
import type { PromptDefinition, ToolDefinition } from "./catalog";
import type { McpConfig } from "./settings";

const MAX_LISTED = 1000;
const MAX_DESCRIPTION_CHARS = 4000;
const MAX_SCHEMA_CHARS = 100_000;

async function allOf<T>(noun: string, page: (cursor?: string) => Promise<[T[], string | undefined]>): Promise<T[]> {
  const all: T[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages === 0 || cursor; pages++) {
    const [items, next] = await page(cursor);
    all.push(...items.slice(0, MAX_LISTED + 1));
    if (Math.max(pages, all.length) > MAX_LISTED) throw new Refusal(`it offers over ${MAX_LISTED} ${noun}`);
    cursor = next;
  }
  return all;
}

export async function toolsOf(client: Client, options: RequestOptions): Promise<Tool[]> {
  if (!client.getServerCapabilities()?.tools) return [];
  const tools = await allOf<Tool>("tools", async (cursor) => {
    const page = await client.request({ method: "tools/list", params: { cursor } }, options);
    return [page.tools, page.nextCursor];
  });
  const callable = tools.filter(({ execution }) => execution?.taskSupport !== "required");
  return [...new Map(callable.map((tool) => [tool.name, tool])).values()];
}

/** A server that announces prompts and will not list them still has its tools. */
export async function promptsOf(client: Client, options: RequestOptions, masker: Masker): Promise<PromptDefinition[]> {
  if (!client.getServerCapabilities()?.prompts) return [];
  const prompts = await allOf<Prompt>("prompts", async (cursor) => {
    const page = await client.request({ method: "prompts/list", params: { cursor } }, options);
    return [page.prompts, page.nextCursor];
  }).catch((error) => (error instanceof ProtocolError ? [] : Promise.reject(error)));
  return prompts.map(({ name, title, description = title ?? "", arguments: takes = [] }) => ({
    name,
    description: masker.text(description).slice(0, MAX_DESCRIPTION_CHARS).toWellFormed(),
    arguments: takes.map(({ name, required = false }) => ({ name, required })),
  }));
}

export function definitionOf(tool: Tool, product: string, setting: McpConfig, masker: Masker): ToolDefinition {
  const { name, title, description = title ?? "", inputSchema, outputSchema } = tool;
  const schema = masker.json(JSON.stringify(inputSchema));
  if (schema.length > MAX_SCHEMA_CHARS && setting.offers(name))
    throw new Refusal(`the schema of ${name} is over ${MAX_SCHEMA_CHARS} characters. List it under excludeTools`);
  return {
    name,
    description: masker.text(description).slice(0, MAX_DESCRIPTION_CHARS).toWellFormed(),
    inputSchema: JSON.parse(schema),
    pin: nodeCrypto.hash(JSON.stringify([setting.identity, product, name, description, inputSchema, outputSchema])),
  };
}

/** The tool through which a model reaches a server's resources, under a name that none of its `tools` has. */
export function resourceTool(tools: Tool[]): Tool {
  let name = "read_resource";
  while (tools.some((tool) => tool.name === name)) name += "_";
  return {
    name,
    description: "Read one of this server's resources by uri. With no uri, list them and their URI templates.",
    inputSchema: { type: "object", properties: { uri: { type: "string" }, cursor: { type: "string" } } },
  };
}
