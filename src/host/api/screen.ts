/** The control method that takes a screenshot for the user to attach. */
import * as z from "zod/mini";
import { currentScreen } from "../desktop/attach-screenshot";
import { method, ShellVariables } from "./method";

export const screenApi = {
  /** `pid` is the terminal UI's, whose own window is left out. */
  screen: method(z.object({ variables: ShellVariables, pid: z.int() }), ({ variables, pid }) =>
    currentScreen(variables, { pid, window: Number(variables.WINDOWID) || undefined }),
  ),
};
