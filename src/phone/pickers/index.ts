/** The lists to pick files, models and commands from. They load on demand, through use-pickers.ts. */
export { CommandRows } from "./commands";
export { FilesHere, FilesThere } from "./files";
export { ModelPicker } from "./model";
export { Suggestions } from "./model-suggestions";
