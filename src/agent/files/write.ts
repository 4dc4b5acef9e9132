import * as z from "zod/mini";
import type { Tool } from "../ports";
import { planChange } from "./change";
import { BOM, lineEndOf, withLineEnd } from "./content";
import type { Folder } from "./folder";

const Arguments = z.object({ path: z.string(), content: z.string(), reason: z.optional(z.string()) });

export const writeTool = (folder: Folder): Tool<z.infer<typeof Arguments>> => ({
  name: "write",
  description: "Create a file, or replace all of one. Makes missing folders.",
  schema: Arguments,
  overwrites: true,
  plan: ({ path, content, reason }) =>
    planChange(folder, {
      path,
      reason,
      given: content,
      rewrite(before = "") {
        const mark = before.startsWith(BOM) && !content.startsWith(BOM) ? BOM : "";
        return mark + withLineEnd(content, lineEndOf(before));
      },
    }),
});
