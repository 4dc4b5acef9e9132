// Needs: npm registry ip namespaces sandbox
import { expect, test } from "bun:test";
import { tryAgent } from "../../agents/main";

/** The first run downloads each agent. */
const WITH_INSTALL_MS = 300_000;

test.concurrent.each(["codex", "opencode"])(
  "the real %s asks through baton, works in the sandbox, goes on from a brief and dies with the daemon",
  async (name) => expect(await tryAgent(name)).toBe(""),
  WITH_INSTALL_MS,
);
