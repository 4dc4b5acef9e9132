/** Converts an image to a size and format that a model accepts. */
import type { Picture } from "../../agent/ports";
import { MAX_IMAGE_BYTES } from "../../task/records";

/** Vendors shrink or refuse a larger image. */
const MAX_EDGE_PIXELS = 1568;

/** Decoded and encoded afresh, since a provider refuses every later request of a task that holds one bad image. */
export async function pictureOf(bytes: Uint8Array): Promise<Picture> {
  const fitted = () =>
    new Bun.Image(bytes).resize(MAX_EDGE_PIXELS, MAX_EDGE_PIXELS, {
      fit: "inside",
      withoutEnlargement: true,
    });
  const png = await fitted().png().bytes();
  if (png.length <= MAX_IMAGE_BYTES / 4) return { format: "png", bytes: new Uint8Array(png) };
  return { format: "jpeg", bytes: new Uint8Array(await fitted().jpeg({ quality: 85 }).bytes()) };
}
