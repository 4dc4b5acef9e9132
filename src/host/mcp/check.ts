/** Tries each server that is set up, for `baton mcp` and `baton doctor`. */
import { Masker, secretsIn } from "../../task/policy/secrets";
import { readConfig } from "../home/config";
import { homeOf, makeHome } from "../home/home";
import type { Variables } from "../os/variables";
import { toolNameOf } from "./names";
import { McpServer } from "./server";
import { readSettings } from "./settings";

export interface ServerCheck {
  name: string;
  ok: boolean;
  /** Its command line or URL. */
  provider?: string;
  fault?: string;
  tools: { name: string; description: string }[];
}

export function checkServers(variables: Variables, workspace: string): Promise<ServerCheck[]> {
  const home = homeOf(variables);
  const masker = new Masker();
  masker.learn(secretsIn(variables));
  const checks = readSettings(home, readConfig(home.config), variables, workspace).map(async (setting) => {
    if ("fault" in setting) return { ...setting, ok: false, tools: [] };
    const { name, shown, secrets } = setting;
    masker.learn(secrets);
    makeHome(home);
    const server = new McpServer(setting, { home, masker, variables, workspace });
    const ok = await server.list().then(Boolean, () => false);
    await server.quiet();
    const tools = server.tools.map((tool) => ({ name: toolNameOf(name, tool.name), description: tool.description }));
    return { name, ok, provider: masker.text(shown), fault: server.fault, tools: ok ? tools : [] };
  });
  return Promise.all(checks);
}
