/** The lists to pick files and models from. They load on demand, through use-pickers.ts. */
export { FilesHere, FilesThere } from "./files";
export { ModelPicker } from "./model";
export { Suggestions } from "./model-suggestions";
