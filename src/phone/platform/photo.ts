/** Re-encodes a picture in a format and size that every provider takes, which also drops its EXIF location. */
import { MAX_IMAGE_BYTES } from "../../task/records";

/** Providers shrink or refuse anything larger. */
const MAX_SIDE_PX = 2000;
const JPEG_QUALITY = 0.85;

/** What the browser cannot draw goes as a plain file, since one broken image would fail every later request. */
export async function reencoded(file: File): Promise<File> {
  if (!file.type.startsWith("image/")) return file;
  const picture = await createImageBitmap(file).catch(() => undefined);
  if (!picture) return new File([file], file.name);
  const scale = Math.min(1, MAX_SIDE_PX / Math.max(picture.width, picture.height));
  const canvas = new OffscreenCanvas(Math.ceil(picture.width * scale), Math.ceil(picture.height * scale));
  const drawing = canvas.getContext("2d");
  if (!drawing) throw new Error("this browser cannot draw pictures");
  // JPEG would turn what is transparent black.
  drawing.fillStyle = "white";
  drawing.fillRect(0, 0, canvas.width, canvas.height);
  drawing.imageSmoothingQuality = "high";
  drawing.drawImage(picture, 0, 0, canvas.width, canvas.height);
  picture.close();

  const stem = file.name.replace(/\.\w+$/, "");
  const exact = file.type === "image/png" && (await canvas.convertToBlob());
  if (exact && exact.size <= MAX_IMAGE_BYTES) return new File([exact], `${stem}.png`, { type: exact.type });
  const photo = await canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY });
  return new File([photo], `${stem}.jpg`, { type: photo.type });
}
