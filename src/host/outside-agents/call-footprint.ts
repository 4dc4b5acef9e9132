/** What an outside agent says that it is changing. Any other change during its turn may be the user's. */
import { resolve } from "node:path";
import { changes, UNKNOWN } from "../../task/shell/effects";
import { effectsOf } from "../../task/shell/script";
import type { Footprint } from "../history/watch/attribution";
import { realPathOf } from "../os/fs";
import type { Report } from "./report";

/** A call's tool, and the files and the command that it names. */
export type Claim = Pick<Report, "paths" | "command"> & { tool: string };

/** It follows the calls as they come and go. */
export function footprintOfCalls(workspace: string, calls: () => Claim[], isConfined: () => boolean): Footprint {
  let last: { key: string; named: string[] } | undefined;
  const changedBy = (command: string) =>
    effectsOf(command, workspace, {}).paths.flatMap(({ path, use }) =>
      changes(use) && !UNKNOWN.test(path) ? path : [],
    );
  return {
    get changes() {
      const said = calls().map(({ tool, paths, command }) =>
        tool === "edit" ? paths : tool === "bash" ? (command ?? []) : [],
      );
      const key = JSON.stringify(said);
      if (last?.key === key) return last.named;
      const paths = said.flatMap((each) => (typeof each === "string" ? changedBy(each) : each));
      last = { key, named: paths.map((path) => realPathOf(resolve(workspace, path))) };
      return last.named;
    },
    get isConfined() {
      return isConfined();
    },
    wipes: [],
    mentions: [],
    isClosed: false,
  };
}
