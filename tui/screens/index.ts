/** The screens that load when a command first needs one. */

export { apply } from "./apply";
export { showAudit } from "./audit";
export { restore, rewind, showDiff, undo } from "./changes";
export { finishCliCommand, showCliCommand } from "./cli-command";
export { revoke, showDevices, startOn } from "./devices";
export { bringBack, showHandoff } from "./handoff";
export { showPairing } from "./pairing";
export { continueFrozen, showRecovery, takeOver } from "./recovery";
export { showResources } from "./resources";
export { showSchedules } from "./schedules";
export { copyReply, forget, pickArtifact, retract, revise } from "./task-actions";
