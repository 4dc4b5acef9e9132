/** Reads the files that the user attaches. */
import { statSync } from "node:fs";
import { basename } from "node:path";
import { Refusal } from "../../sync/refusal";
import type { Upload } from "../task/messages/screen";
import { MAX_ATTACHMENT_BYTES, MAX_IMAGE_BYTES } from "../task/records";

/** Models scale a larger picture down anyway. */
const MAX_IMAGE_PIXELS = 2000;

export const isImagePath = (path: string): boolean => /\.(png|jpe?g|gif|webp)$/i.test(path);

/** A picture that no provider would take for its size is made smaller. */
export async function uploadOf(name: string, type: string, bytes: Uint8Array): Promise<Upload> {
  if (!isImagePath(name) || bytes.length <= MAX_IMAGE_BYTES) return { name, type, base64: bytes.toBase64() };
  const smaller = new Bun.Image(bytes).resize(MAX_IMAGE_PIXELS, MAX_IMAGE_PIXELS, {
    fit: "inside",
    withoutEnlargement: true,
  });
  return { name: name.replace(/\w+$/, "jpg"), type: "image/jpeg", base64: (await smaller.jpeg().bytes()).toBase64() };
}

export async function readUpload(path: string): Promise<Upload> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new Refusal(`There is no file ${path} to attach.`);
  if (stats.size > MAX_ATTACHMENT_BYTES)
    throw new Refusal(`${path} is over the limit of ${MAX_ATTACHMENT_BYTES >> 20} MB for an attachment.`);
  const file = Bun.file(path);
  return uploadOf(basename(path), file.type.replace(/;.*/, ""), await file.bytes());
}
