/** A picture of a computer's screen, on its way to the input that it goes with. */
import * as z from "zod/mini";

export const Screen = z.object({ name: z.string(), type: z.enum(["image/png", "image/jpeg"]), base64: z.string() });
export type Screen = z.infer<typeof Screen>;

/** Any file that a terminal attaches. A screen is one. */
export const Upload = z.extend(Screen, { type: z.string() });
export type Upload = z.infer<typeof Upload>;
