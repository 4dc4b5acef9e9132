/** Tries each server that is set up, for `baton mcp` and `baton doctor`. */
import { Masker, secretsIn } from "../../task/policy/secrets";
import { readConfig } from "../home/config";
import { homeOf, makeHome } from "../home/home";
import type { Variables } from "../os/variables";
import { toolNameOf } from "./names";
import { commandsOfServer } from "./prompts";
import { McpServer } from "./server";
import { readSettings } from "./settings";

export interface ServerCheck {
  name: string;
  ok: boolean;
  /** Its command line or URL. */
  provider?: string;
  fault?: string;
  protocol?: string;
  tools: { name: string; description: string }[];
  /** As slash commands, without the slash. */
  prompts?: { name: string; description: string; takes?: string }[];
}

export function checkServers(variables: Variables, workspace: string, only?: string): Promise<ServerCheck[]> {
  const home = homeOf(variables);
  const masker = new Masker();
  masker.learn(secretsIn(variables));
  const settings = readSettings(home, readConfig(home.config), variables, workspace);
  const checks = settings
    .filter(({ name }) => name === (only ?? name))
    .map(async (setting) => {
      if ("fault" in setting) return { ...setting, ok: false, tools: [] };
      const { name, shown, secrets } = setting;
      masker.learn(secrets);
      makeHome(home);
      const server = new McpServer(setting, { home, masker, variables, workspace });
      const ok = await server.list().then(Boolean, () => false);
      await server.quiet();
      const tools = server.tools.map((tool) => ({ name: toolNameOf(name, tool.name), description: tool.description }));
      const prompts = commandsOfServer(server, () => false).map(({ name, description, takes }) => ({
        name,
        description,
        takes,
      }));
      const check = { name, ok, provider: masker.text(shown), fault: server.fault };
      return ok ? { ...check, protocol: server.listing?.protocol, tools, prompts } : { ...check, tools: [] };
    });
  return Promise.all(checks);
}
