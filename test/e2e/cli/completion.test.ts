// Needs: zsh fish
import { expect, test } from "bun:test";
import { dirname } from "node:path";
import { EXAMPLES } from "../../../src/cli/help";
import { openTerminal } from "../../support/terminal";
import { BINARY, world } from "../../support/world";

const SHELLS = {
  bash: [["bash", "--norc"], 'eval "$(baton completion bash)"'],
  zsh: [["zsh", "-f"], 'autoload compinit; compinit -uD; eval "$(baton completion zsh)"'],
  fish: [["fish", "--no-config"], "set fish_autosuggestion_enabled 0; baton completion fish | source"],
} as const;

test.each(["bash", "zsh", "fish"] as const)(
  "%s completes commands, options, tasks, devices and files",
  async (name) => {
    await using w = await world();
    const desk = w.device("my 책상", { PATH: `${dirname(BINARY)}:${process.env.PATH}` });
    const { id } = await desk.json(["exec", "--detach", "--json", "--", "true"]);
    const [[program, ...args], load] = SHELLS[name];
    await using terminal = openTerminal(desk, w.folder({ "trail.jsonl": "" }), args, program);
    terminal.xterm.onData(terminal.type);
    terminal.enter(`${load}; echo lo''aded`);
    await terminal.shows("loaded");
    for (const [typed, completed] of [
      ["hando", "handoff"],
      ["run --read-o", "run --read-only"],
      ["run --allow netw", "run --allow network"],
      ["pair --role=vi", "pair --role=view"],
      [`show ${id.slice(0, 1)}`, `show ${id.slice(0, 8)}`],
      ["handoff 1 --to m", "handoff 1 --to my\\ 책상"],
      ["verify tra", "verify trail.jsonl"],
    ]) {
      terminal.type(`\x15baton ${typed}\t`);
      await terminal.shows(`baton ${completed}`);
    }
  },
);

test("every command has examples, and they use only options that it has", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const examples = new Map(Object.values(EXAMPLES).flatMap(Object.entries));
  const commands = (await laptop.ok(["__complete", "--", ""])).match(/^(?!help)\S+/gm) ?? [];
  expect(commands.sort()).toEqual([...examples.keys()].sort());
  for (const command of commands) {
    const [usage = "", shown = ""] = (await laptop.ok([command, "--help"])).split("\nExamples:\n");
    expect(shown).toContain(`baton ${command}`);
    for (const option of shown.replace(/#.*/g, "").match(/--[a-z-]+/g) ?? []) expect(usage).toContain(option);
  }
  expect(await laptop.pid()).toBeUndefined();
});
