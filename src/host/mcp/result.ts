/** Converts an MCP tool's result to a step's result: text and images. */
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/sdk/types.js";
import { messageOf } from "../../../sync/refusal";
import type { Picture, Result } from "../../agent/ports";
import { pictureOf } from "../os/picture";

const MAX_IMAGES = 8;

export async function resultOf({ content, structuredContent, isError }: CallToolResult): Promise<Result> {
  const images: Picture[] = [];
  const binary = async (type = "data", base64: string): Promise<string> => {
    const left = (why: string) => `[${type}, ${Buffer.byteLength(base64, "base64")} bytes, left out: ${why}]`;
    if (!type.startsWith("image/")) return left("only text and images are passed on");
    if (images.length === MAX_IMAGES) return left(`a result shows ${MAX_IMAGES} images at most`);
    return Promise.try(() => pictureOf(Uint8Array.fromBase64(base64))).then(
      (picture) => `[Image ${images.push(picture)}]`,
      (error) => left(messageOf(error)),
    );
  };
  const textOf = async (block: ContentBlock): Promise<string> => {
    if (block.type === "text") return block.text;
    if (block.type === "resource_link") return `[${block.name}: ${block.uri}] ${block.description ?? ""}`.trimEnd();
    if (block.type !== "resource") return binary(block.mimeType, block.data);
    const { resource } = block;
    return `[${resource.uri}]\n${"text" in resource ? resource.text : await binary(resource.mimeType, resource.blob)}`;
  };
  const texts: string[] = [];
  for (const block of content) texts.push(await textOf(block));
  if (structuredContent && !content.some(({ type }) => type === "text")) texts.push(JSON.stringify(structuredContent));
  return { ok: !isError, text: texts.join("\n").toWellFormed(), images };
}
