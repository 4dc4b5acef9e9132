/** The screens other than the list and a task's own. They are fetched after the first screen is drawn. */
export { Recovery } from "../task/recovery";
export { Assistant } from "./assistant";
export { Details } from "./details";
export { NewTask } from "./new-task";
export { Schedules } from "./schedules";
export { Settings } from "./settings";
