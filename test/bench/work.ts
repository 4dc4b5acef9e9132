/** One step of a job, whichever agent takes it. The fields are the arguments of baton's tools. */
export type Work =
  | { is: "search"; pattern: string; glob?: string; ignoreCase?: boolean }
  | { is: "list"; path: string; glob?: string }
  | { is: "read"; path: string; offset: number; limit: number }
  | { is: "edit"; path: string; old: string; new: string }
  | { is: "run"; command: string };

/** How an agent with no tool for it does the work. `apply_patch` is Codex's own. */
export function commandOf(work: Work): string {
  const glob = "glob" in work && work.glob ? ` -g '${work.glob}'` : "";
  switch (work.is) {
    case "search":
      return `rg -n${work.ignoreCase ? "i" : ""}${glob} '${work.pattern}' .`;
    case "list":
      return glob ? `rg --files${glob} ${work.path}` : `ls ${work.path}`;
    case "read":
      return `sed -n ${work.offset},${work.offset + work.limit - 1}p ${work.path}`;
    case "edit":
      return `apply_patch <<'END'\n*** Begin Patch\n*** Update File: ${work.path}\n@@\n-${work.old}\n+${work.new}\n*** End Patch\nEND`;
    case "run":
      return work.command;
  }
}
