/** The screens that load when a command first needs one. */

export { showAudit } from "./audit";
export { showDiff, undo } from "./changes";
export { copyReply, forget, pickArtifact, retract, revise } from "./details";
export { revoke, showDevices, startOn } from "./devices";
export { showHandoff } from "./handoff";
export { showPairing } from "./pairing";
export { finishProgram, showProgram } from "./program";
export { goOn, showRecovery, takeOver } from "./recovery";
export { showResources } from "./resources";
