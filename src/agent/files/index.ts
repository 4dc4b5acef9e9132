/** The tools that work on files, on any device. */
import type { Tool } from "../ports";
import { editTool } from "./edit";
import type { Folder } from "./folder";
import { listTool } from "./list";
import { readTool } from "./read";
import { searchTool } from "./search";
import { writeTool } from "./write";

export const toolsOn = (folder: Folder): Tool[] =>
  [readTool, writeTool, editTool, listTool, searchTool].map((make) => make(folder));
