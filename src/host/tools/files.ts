/** The tools that work on files, in the daemon's own process. */
import type { Tool } from "../../agent/ports";
import type { FileVersion } from "../../task/records";
import type { Place } from "../place";
import { editTool } from "./edit";
import { listTool } from "./list";
import { locate } from "./locate";
import { Opened } from "./opened";
import { readTool } from "./read";
import { searchTool } from "./search";
import { writeTool } from "./write";

export const fileTools = (place: Place): Tool[] =>
  [readTool, writeTool, editTool, listTool, searchTool].map((make) => make(place));

/** The hash is null where there is no regular file. */
export async function versionOf(place: Place, path: string): Promise<FileVersion> {
  const { real, name } = locate(place, path);
  using opened = Opened.at(real);
  return { path: name, hash: opened?.stats.isFile() ? await opened.hash() : null };
}
