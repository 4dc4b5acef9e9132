/** The paths by which the agent and the records know a task's files on a phone. No real folder has them. */
export const ROOT = "/workspace";
export const ATTACHMENTS = "/attachments";
