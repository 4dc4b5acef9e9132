/** What a server answered, as a step's result. */
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/sdk/types.js";
import { messageOf } from "../../../sync/refusal";
import type { Result } from "../../agent/ports";
import { MAX_IMAGE_BYTES } from "../../task/records";

const MAX_IMAGES = 8;
/** Vendors shrink or refuse a larger image. */
const MAX_EDGE_PIXELS = 1568;

type Picture = NonNullable<Result["images"]>[number];

/** Decoded and encoded afresh, since a provider refuses every later request of a task that holds one bad image. */
async function pictureOf(base64: string): Promise<Picture> {
  const fitted = () =>
    new Bun.Image(Uint8Array.fromBase64(base64)).resize(MAX_EDGE_PIXELS, MAX_EDGE_PIXELS, {
      fit: "inside",
      withoutEnlargement: true,
    });
  const png = await fitted().png().bytes();
  if (png.length <= MAX_IMAGE_BYTES / 4) return { format: "png", bytes: new Uint8Array(png) };
  return { format: "jpeg", bytes: new Uint8Array(await fitted().jpeg({ quality: 85 }).bytes()) };
}

export async function resultOf({ content, structuredContent, isError }: CallToolResult): Promise<Result> {
  const images: Picture[] = [];
  const binary = async (type = "data", base64: string): Promise<string> => {
    const left = (why: string) => `[${type}, ${Buffer.byteLength(base64, "base64")} bytes, left out: ${why}]`;
    if (!type.startsWith("image/")) return left("only text and images are passed on");
    if (images.length === MAX_IMAGES) return left(`a result shows ${MAX_IMAGES} images at most`);
    return pictureOf(base64).then(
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
