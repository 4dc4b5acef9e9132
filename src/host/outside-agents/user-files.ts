/** Finds the user's own settings and login files for an agent, where its preset says that they are. */
import { statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { isWithin } from "../../task/policy/paths";
import type { ToolContext } from "../home/tool-context";
import { tryRealpath } from "../os/fs";
import { userHomeOf } from "../tools/command-files";
import type { Installed } from "./installed";

export interface UserFile {
  /** Its path in the agent's private home. */
  name: string;
  real: string;
  is: "login" | "file" | "folder";
}

/** The context with the `env` of the agent's table added, which may move its folders. */
export const withOwnEnv = ({ own }: Installed, place: ToolContext): ToolContext => ({
  ...place,
  variables: { ...place.variables, ...own.env },
});

export function userFilesOf({ preset }: Installed, place: ToolContext): UserFile[] {
  const home = userHomeOf(place);
  return (preset?.folders ?? []).flatMap(({ usual, variable = "", settings = [], login = [] }) =>
    [...settings, ...login].flatMap((entry): UserFile[] => {
      const real = tryRealpath(join(place.variables[variable] || join(home, usual), entry));
      const is = real && statSync(real).isDirectory() ? "folder" : login.includes(entry) ? "login" : "file";
      return real ? [{ name: join(usual, entry), real, is }] : [];
    }),
  );
}

/** The real paths of those values that name something outside the workspace. */
export const outsidePaths = (values: string[], { workspace }: ToolContext): string[] =>
  values.flatMap((path) => (isAbsolute(path) && !isWithin(workspace, path) && tryRealpath(path)) || []);
