/** A computer with a chat channel on, a stand-in for the service, and a paired account. */
import { expect } from "bun:test";
import { hang, type ModelRequest, type Turn } from "./model";
import { slackStandIn } from "./slack";
import { telegramStandIn } from "./telegram";
import { type TestDevice, world } from "./world";

export const STAND_INS = { telegram: telegramStandIn, slack: slackStandIn };

export const isAssistants = ({ system }: ModelRequest) => system.startsWith("You are baton's assistant");

export async function chatWorld(service: keyof typeof STAND_INS) {
  const w = await world();
  const server = STAND_INS[service]();
  const laptop = w.device("laptop");
  laptop.configure(server.config);
  const code = async (on: TestDevice, ...flags: string[]): Promise<string> =>
    (await on.json(["chat", "pair", service, "--yes", "--file", ...flags], { env: server.variables })).code;
  async function pair(number: number, name: string, on = laptop, ...flags: string[]) {
    const user = server.user(number, name);
    user.say(`/start ${await code(on, ...flags)}`);
    await user.sees(`Paired as ${user.name}`);
    return user;
  }
  return {
    ...{ w, server, laptop, code, pair },
    /** Scripts tasks by a word of their goal, and the assistant by how the user's last message starts. */
    script(tasks: Record<string, Turn[]>, said: Record<string, Turn[]> = {}) {
      const turn: Turn = (request) => {
        const { messages, goal } = request;
        if (!isAssistants(request))
          return Object.entries(tasks).find(([word]) => goal.includes(word))?.[1][request.turn] ?? hang();
        const from = messages.findLastIndex(({ role }) => role === "user");
        const round = messages.slice(from).filter(({ role }) => role === "assistant").length;
        return Object.entries(said).find(([start]) => messages[from].text.startsWith(start))?.[1][round] ?? "Noted.";
      };
      w.model.script(...Array<Turn>(60).fill(turn));
    },
    async [Symbol.asyncDispose]() {
      await w.close();
      server[Symbol.dispose]();
      expect(server.violations).toEqual([]);
    },
  };
}
