import { expect, test } from "bun:test";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { encodeText } from "../../../sync/text-encoding";
import { pairPhone } from "../../support/phone";
import { KEY, openTerminal } from "../../support/terminal";
import { world, writeFiles } from "../../support/world";

const FIX = "---\ndescription: Fix an issue: fast\nargument-hint: [number] [how]\n---\nFix issue $1, and do it $2.\n";

test("a custom command is expanded by the task's owner, from the command line, the terminal UI and the phone", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  writeFiles(laptop.userHome, {
    ".claude/commands/git/sync.md": encodeText("\ufeffSync with $ARGUMENTS.\r\n", "utf-16le"),
    ".codex/prompts/draft.md": "Draft $TITLE for $$5.",
  });
  const cwd = w.repo({ ".claude/commands/fix.md": FIX, ".claude/commands/safe.md": "Be careful with !`git status`" });
  w.model.script(...["One.", "Two.", "Three.", "Four.", "Five.", "Six."]);
  const last = () => w.model.requests.at(-1)?.last;

  const { id } = await laptop.json(["run", '/fix 12 "with care"'], { cwd });
  expect(last()).toMatch(
    /^\/fix 12 "with care"\n.*from \.claude\/commands\/fix\.md.*\nFix issue 12, and do it with care\.$/s,
  );
  expect((await laptop.show(id)).goal).toBe('/fix 12 "with care"');
  expect(await laptop.json(["commands"], { cwd })).toMatchObject([
    { name: "git:sync", source: "~/.claude/commands/git/sync.md" },
    { name: "draft", aliases: ["prompts:draft"] },
    { name: "fix", description: "Fix an issue: fast", takes: "[number] [how]" },
    { name: "safe" },
  ]);

  await using ui = openTerminal(laptop, cwd, ["--resume", id]);
  await ui.shows("One.");
  ui.type("/git:");
  await ui.shows(/\/git:sync +Sync with/);
  ui.type(KEY.tab);
  ui.enter("origin");
  await ui.shows("Two.");
  expect(last()).toEndWith("\nSync with origin.");
  ui.enter("/fxi 3");
  await ui.shows("/fxi");
  // One that has the name of a command of baton's is still there, under another.
  ui.type("/project:s");
  await ui.shows(/\/project:safe +Be careful/);
  ui.type(KEY.enter);
  await ui.shows("Three.");
  expect(last()).toMatch(/Be careful with !`git status`\n\n.*Run them first/);

  await using phone = await pairPhone(w, laptop);
  await phone.follow("/fix 12");
  const field = phone.page.getByRole("textbox", { name: "Message" });
  await field.fill("/dr");
  await phone.page.getByRole("button", { name: /\/draft/ }).click();
  await phone.send(`${await field.inputValue()}TITLE="a post"`);
  await phone.sees("Four.");
  expect(last()).toEndWith("\nDraft a post for $5.");

  // What the model was shown stays as it was, whatever becomes of the file.
  writeFiles(cwd, { ".claude/commands/fix.md": "Something else." });
  await laptop.kill();
  await laptop.ok(["run", "-c", "/etc/hosts is no command"], { cwd });
  expect(w.model.requests).toHaveLength(5);
  expect([w.model.requests[4].goal, last()]).toEqual([w.model.requests[0].goal, "/etc/hosts is no command"]);
});

test("a repository's command cannot be a link to the user's files, and one that cannot be read pauses the task", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo({
    ".claude/commands/huge.md": "x".repeat(2 << 20),
    ".claude/commands/shut.md": "No.",
    ".env": "A=1",
  });
  chmodSync(join(cwd, ".claude/commands/shut.md"), 0);
  const outside = w.folder({ "notes.md": "PRIVATE" });
  symlinkSync(join(outside, "notes.md"), join(cwd, ".claude/commands/notes.md"));
  symlinkSync(outside, join(cwd, ".claude/commands/all"));
  symlinkSync("../../.env", join(cwd, ".claude/commands/env.md"));
  expect((await laptop.json(["commands"], { cwd })).map(({ name }) => name)).toEqual(["huge", "shut"]);

  w.model.script("Hello.");
  const task = await laptop.start("/huge", { cwd });
  expect((await laptop.reaches(task, "paused")).notice).toMatch(/\/huge could not be used.*over the limit of 1 MB/);
  expect(w.model.requests).toEqual([]);
  await laptop.ok(["send", task, "never mind"]);
  await laptop.reaches(task, "done");
});
