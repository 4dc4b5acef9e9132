/** Turns a file into a picture that a model accepts. */
import type { Picture } from "../../agent/ports";
import { MAX_IMAGE_BYTES } from "../../task/records";
import { reencoded } from "../platform/photo";

/** Undefined if the browser cannot draw it. */
export async function pictureOf(file: File): Promise<Picture | undefined> {
  const photo = await reencoded(file);
  if (!photo.type.startsWith("image/") || photo.size > MAX_IMAGE_BYTES) return undefined;
  return { format: photo.type === "image/png" ? "png" : "jpeg", bytes: new Uint8Array(await photo.arrayBuffer()) };
}
