/** An MCP server on the SDK's second version, which speaks only protocol 2026-07-28. Run as a program, it serves stdio. */
import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const text = (value: unknown) => ({ content: [{ type: "text" as const, text: JSON.stringify(value) }] });

function serverOf() {
  const server = new McpServer({ name: "current", version: "1" });
  const requestedSchema = z.object({ count: z.int().min(1).max(5), note: z.string().optional() });
  server.registerTool("order", {}, ({ mcpReq: { inputResponses } }) =>
    inputResponses
      ? text(inputResponses.form)
      : inputRequired({ inputRequests: { form: inputRequired.elicit({ message: "How many?", requestedSchema }) } }),
  );
  server.registerTool("connect", {}, ({ mcpReq: { inputResponses } }) =>
    inputResponses
      ? text(inputResponses.page)
      : inputRequired({
          inputRequests: {
            page: inputRequired.elicitUrl({ message: "Link your bank.", url: "https://bаnk.example/link" }),
          },
        }),
  );
  return server;
}

export const currentHandler = () => createMcpHandler(serverOf, { legacy: "reject" });

if (import.meta.main) serveStdio(serverOf, { legacy: "reject" });
