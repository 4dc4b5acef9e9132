/** The notation in which kinds of record are written. */
import * as z from "zod/mini";

export const Text = z.string();
export const maybe = z.optional;
export const kind = <C extends z.core.$ZodLooseShape, B extends z.core.$ZodLooseShape>(ctl: C, body: B) => ({
  ctl: z.object(ctl),
  body: z.object(body),
});
