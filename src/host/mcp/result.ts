/** Converts what an MCP server returns to what a model is given: text, and of a tool's result also images. */
import type { CallToolResult, ContentBlock, GetPromptResult } from "@modelcontextprotocol/client";
import { messageOf } from "../../../sync/refusal";
import { fileText } from "../../../sync/text-encoding";
import type { Picture, Result } from "../../agent/ports";
import { pictureOf } from "../os/picture";

const MAX_IMAGES = 8;

const TEXT_TYPE = /^text\/|[/+](json|xml|yaml)\b/;

/** Adds its picture to `images`, if those are taken. */
async function textOf(block: ContentBlock, images?: Picture[]): Promise<string> {
  const binary = async (type = "data", base64: string): Promise<string> => {
    const left = (why: string) => `[${type}, ${Buffer.byteLength(base64, "base64")} bytes, left out: ${why}]`;
    if (TEXT_TYPE.test(type)) return fileText(Buffer.from(base64, "base64"));
    if (!images || !type.startsWith("image/")) return left(`only text${images ? " and images are" : " is"} passed on`);
    if (images.length === MAX_IMAGES) return left(`a result shows ${MAX_IMAGES} images at most`);
    return Promise.try(() => pictureOf(Uint8Array.fromBase64(base64))).then(
      (picture) => `[Image ${images.push(picture)}]`,
      (error) => left(messageOf(error)),
    );
  };
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[${block.name}: ${block.uri}] ${block.description ?? ""}`.trimEnd();
  if (block.type !== "resource") return binary(block.mimeType, block.data);
  const { resource } = block;
  return `[${resource.uri}]\n${"text" in resource ? resource.text : await binary(resource.mimeType, resource.blob)}`;
}

export async function resultOf({ content, structuredContent, isError }: CallToolResult): Promise<Result> {
  const images: Picture[] = [];
  const texts: string[] = [];
  for (const block of content) texts.push(await textOf(block, images));
  if (structuredContent !== undefined && !content.some(({ type }) => type === "text"))
    texts.push(JSON.stringify(structuredContent));
  return { ok: !isError, text: texts.join("\n").toWellFormed(), images };
}

/** A server cannot speak as the model, so a message in that role is only quoted. */
export async function promptText({ messages }: GetPromptResult): Promise<string> {
  const texts = messages.map(
    async ({ role, content }) => (role === "user" ? "" : "[As the assistant:] ") + (await textOf(content)),
  );
  return (await Promise.all(texts)).join("\n\n").toWellFormed();
}
