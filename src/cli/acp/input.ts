/** What an editor sends, in baton's terms: a prompt as text and attachments, and its MCP servers as settings. */
import { basename, relative } from "node:path";
import { fileURLToPath } from "node:url";
import type { ContentBlock, McpServer } from "@agentclientprotocol/sdk";
import { Refusal } from "../../../sync/refusal";
import { uploadOf } from "../../client/uploads";
import type { Upload } from "../../task/messages/screen";
import { isWithin } from "../../task/policy/paths";
import { fenced } from "./markdown";

/** A longer file is attached, for the model to read a page at a time. */
const MAX_QUOTED_CHARS = 50_000;

/** A file as the tools name it, with any range of lines that the editor added. */
function nameOf(uri: string, cwd: string): string {
  const url = URL.parse(uri);
  if (url?.protocol !== "file:" || url.host) return uri;
  const path = fileURLToPath(url);
  return (isWithin(cwd, path) ? relative(cwd, path) || "." : path) + url.hash;
}

export async function inputOf(blocks: ContentBlock[], cwd: string): Promise<{ text: string; files: Upload[] }> {
  const [files, quotes]: [Upload[], string[]] = [[], []];
  const attach = async (name: string, type: string, bytes: Uint8Array) => files.push(await uploadOf(name, type, bytes));
  let text = "";
  const add = (words: string) => {
    text += /\S$/.test(text) && /^[^\s,.;:?!)]/.test(words) ? ` ${words}` : words;
  };
  for (const block of blocks) {
    if (block.type === "text") add(block.text);
    else if (block.type === "resource_link") add(`@${nameOf(block.uri, cwd)}`);
    else if (block.type === "audio") throw new Refusal("baton takes no audio. Send text, files or images.");
    else if (block.type === "image") {
      const name = `image-${files.length + 1}.${block.mimeType.replace(/^.*\/|\W.*/g, "")}`;
      await attach(name, block.mimeType, Buffer.from(block.data, "base64"));
    } else {
      const { resource } = block;
      const name = nameOf(resource.uri, cwd);
      add(`@${name}`);
      if ("text" in resource && resource.text.length <= MAX_QUOTED_CHARS)
        quotes.push(`${name}, as the editor has it:\n${fenced(resource.text)}`);
      else if ("text" in resource) await attach(basename(name), "text/plain", Buffer.from(resource.text));
      else await attach(basename(name), resource.mimeType ?? "", Buffer.from(resource.blob, "base64"));
    }
  }
  return { text: [text.trimEnd() || files.map(({ name }) => name).join(", "), ...quotes].join("\n\n"), files };
}

/** In the form of mcp.json. A program runs in the project, as it would under the editor. */
export function serversOf(servers: McpServer[], cwd: string): Record<string, unknown> | undefined {
  if (servers.length === 0) return undefined;
  const byName = (pairs: { name: string; value: string }[]) =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  return Object.fromEntries(
    servers.map((server) => [
      server.name.replace(/[\s,]+/g, "-"),
      "command" in server
        ? { command: server.command, args: server.args, env: byName(server.env), cwd }
        : { type: server.type, url: server.url, headers: byName(server.headers) },
    ]),
  );
}
