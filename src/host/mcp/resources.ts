/** Lists or reads a server's resources, with the answer in the form of a tool's result. */
import { type CallToolResult, type Client, ProtocolError, type RequestOptions } from "@modelcontextprotocol/client";
import * as z from "zod/mini";
import { oneLine } from "../../task/plain";

const Arguments = z.object({ uri: z.nullish(z.string()), cursor: z.nullish(z.string()) });

const textOf = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });

export async function useResources(client: Client, args: unknown, options: RequestOptions): Promise<CallToolResult> {
  const { data, error } = Arguments.safeParse(args);
  if (!data) return { ...textOf(z.prettifyError(error)), isError: true };
  if (data.uri) {
    const { contents } = await client.request({ method: "resources/read", params: { uri: data.uri } }, options);
    return { content: contents.map((resource) => ({ type: "resource", resource })) };
  }
  const params = { cursor: data.cursor || undefined };
  const { resources, nextCursor } = await client.request({ method: "resources/list", params }, options);
  const templates = data.cursor ? [] : await templatesOf(client, options);
  const lines = [...templates.map((one) => ({ ...one, uri: one.uriTemplate })), ...resources].map(
    ({ uri, name, title = name, description = "" }) => `${uri} (${title}) ${oneLine(description, 200)}`.trimEnd(),
  );
  if (nextCursor) lines.push(`[Continue with cursor ${JSON.stringify(nextCursor)}.]`);
  return textOf(lines.join("\n") || "It has no resources now.");
}

/** Many servers have resources and do not know this request. */
const templatesOf = (client: Client, options: RequestOptions) =>
  client.listResourceTemplates(undefined, options).then(
    ({ resourceTemplates }) => resourceTemplates,
    (error) => (error instanceof ProtocolError ? [] : Promise.reject(error)),
  );
