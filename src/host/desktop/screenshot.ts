/** Captures the screen, scaled and encoded for a model. Runs in the driver. */
import type { Point } from "./actions";
import type { Devices, Frame, Size } from "./window-system";

/** Vendors shrink a larger image themselves, and the model's coordinates would then be off. */
const MAX_EDGE_PIXELS = 1568;
const MAX_PIXELS = 1_150_000;
/** A screen of text stays sharp as PNG. One with photographs is far smaller as JPEG. */
const MAX_PNG_BYTES = 500_000;
const [FRAME_MS, MAX_FRAMES] = [80, 6];
const BMP_HEADER_BYTES = 54;
const TILE_PIXELS = 96;

export interface Screenshot extends Size {
  format: "png" | "jpeg";
  base64: string;
}

export function pictureSize({ width, height }: Size): Size {
  const scale = Math.min(1, MAX_EDGE_PIXELS / Math.max(width, height), Math.sqrt(MAX_PIXELS / (width * height)));
  return { width: Math.round(width * scale), height: Math.round(height * scale) };
}

/** Apps draw a moment after they take input, so this waits briefly for two frames that are alike. */
export async function stillFrame(devices: Devices, signal: AbortSignal): Promise<Frame> {
  let frame = await devices.grab(signal);
  for (let tries = 0; tries < MAX_FRAMES; tries++) {
    await Bun.sleep(FRAME_MS);
    signal.throwIfAborted();
    const before = frame;
    frame = await devices.grab(signal);
    if (frame.data.equals(before.data)) break;
  }
  return frame;
}

export async function encode({ width, height, data, byteWidth }: Frame, screen: Size): Promise<Screenshot> {
  // Bun's codecs take no bare pixels, and these are already in a bitmap file's order.
  const bitmap = Buffer.alloc(BMP_HEADER_BYTES + width * height * 4);
  bitmap.write("BM");
  const header = [bitmap.length, 0, BMP_HEADER_BYTES, 40, width, -height, (32 << 16) | 1];
  for (const [index, value] of header.entries()) bitmap.writeInt32LE(value, 2 + index * 4);
  for (let row = 0; row < height; row++)
    data.copy(bitmap, BMP_HEADER_BYTES + row * width * 4, row * byteWidth, row * byteWidth + width * 4);

  const size = pictureSize(screen);
  const scaled = () => new Bun.Image(bitmap).resize(size.width, size.height);
  const png = await scaled().png().bytes();
  if (png.length <= MAX_PNG_BYTES) return { ...size, format: "png", base64: png.toBase64() };
  return { ...size, format: "jpeg", base64: await scaled().jpeg({ quality: 85 }).toBase64() };
}

export const tileAt = ({ x, y }: Point): string => `${Math.floor(x / TILE_PIXELS)},${Math.floor(y / TILE_PIXELS)}`;

/** A CRC-32 for each square of the frame, by `tileAt`. */
export function tileChecksums({ width, height, data, byteWidth }: Frame): Record<string, number> {
  const sums: Record<string, number> = {};
  for (let y = 0; y < height; y++)
    for (let x = 0; x < width; x += TILE_PIXELS) {
      const [tile, row] = [tileAt({ x, y }), y * byteWidth];
      sums[tile] = Bun.hash.crc32(data.subarray(row + x * 4, row + Math.min(x + TILE_PIXELS, width) * 4), sums[tile]);
    }
  return sums;
}
