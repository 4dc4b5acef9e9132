// Needs: tmux
import { expect, test } from "bun:test";
import { join } from "node:path";
import { openTerminal } from "../../support/terminal";
import { BINARY, until, world } from "../../support/world";

const CODE = "```js\nconst a = 1\n```";

test("colours suit the terminal's background, and NO_COLOR leaves none", async () => {
  await using w = await world();
  const [laptop, repo] = [w.device("laptop"), w.repo()];
  w.model.script(CODE);
  const args = ["--resume", await laptop.start("write code", { cwd: repo })];
  await using dark = openTerminal(laptop, repo, args, BINARY, { background: "rgb:0000/0000/0000" });
  await using light = openTerminal(laptop, repo, args, BINARY, {
    background: "rgb:ff/ff/ff",
    env: { COLORTERM: "truecolor" },
  });
  await using none = openTerminal(laptop, repo, args, BINARY, { background: "rgb:ff/ff/ff", env: { NO_COLOR: "1" } });
  await until(() => dark.cell("const").getFgColor() === 176 && dark.cell("› write").getBgColor() === 236);
  await until(() => light.cell("const").getFgColor() === 90 && light.cell("› write").getBgColor() === 0xebebeb);
  await none.shows("const a = 1");
  for (let row = 0; row < 24; row++)
    for (let column = 0; column < 80; column++) {
      const cell = none.xterm.buffer.active.getLine(row)?.getCell(column);
      expect(cell?.isFgDefault() && cell.isBgDefault()).toBe(true);
    }
});

test("it draws and takes keys while the daemon does not answer, and sends the line once it does", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script("Heard.");
  await laptop.ok(["ls"]);
  const daemon = (await laptop.pid()) ?? Number.NaN;
  process.kill(daemon, "SIGSTOP");
  await using ui = openTerminal(laptop, w.folder());
  ui.type("early words");
  await ui.shows(/─\n› early words/).finally(() => {
    ui.enter("");
    process.kill(daemon, "SIGCONT");
  });
  await ui.shows("Heard.");
  ui.child.terminal?.close();
  await ui.child.exited;
});

test("it outlives any size of window", async () => {
  await using w = await world();
  w.model.script(`${CODE}\n\n| a | b |\n|-|-|\n| 한글 | 2 |`);
  await using ui = openTerminal(w.device("laptop"), w.repo(), ["write code"]);
  await ui.shows("● done");
  for (const [columns, rows] of [
    [8, 5],
    [20, 8],
    [200, 60],
  ] as const) {
    ui.resize(columns, rows);
    ui.type(`\x15/${columns}`);
    await ui.shows(`/${columns}`);
  }
  await ui.shows(/const a = 1[\s\S]*│ 한글 │ 2 {2}│/);
  expect(ui.text().split("\n").at(-1)).toContain("ask mode");
});

test("in tmux it is suspended and resumed, and leaves the terminal as it was after each kind of end", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const [cwd, socket] = [w.folder(), join(w.root, "tmux")];
  const tmux = (...args: string[]) =>
    Bun.spawnSync(["tmux", "-u", "-f", "/dev/null", "-S", socket, ...args], { cwd, env: laptop.env }).stdout.toString();
  const shows = (wanted: RegExp) =>
    until(() => wanted.test(tmux("capture-pane", "-p")) || Promise.reject(tmux("capture-pane", "-p")), String(wanted));
  const modes = () => tmux("display", "-p", "#{alternate_on} #{mouse_any_flag} #{wrap_flag} #{cursor_flag}").trim();
  const enter = (line: string) => tmux("send-keys", line, "Enter");
  const open = async () => {
    enter(`clear; sh -c 'echo $$ > pid; exec ${BINARY}'`);
    await shows(/No tasks yet/);
    return Number(await Bun.file(join(cwd, "pid")).text());
  };
  let checks = 0;
  const isRestored = async () => {
    await until(() => modes() === "0 0 1 1");
    enter(`stty -g | cmp - tty && echo same$((${++checks}))`);
    await shows(new RegExp(`same${checks}`));
  };
  // Unlike bash, dash does not mend the terminal after a job.
  tmux("new-session", "-d", "-x", "80", "-y", "24", "exec $(command -v dash || echo sh) -i");
  using _ = { [Symbol.dispose]: () => void tmux("kill-server") };
  enter("stty -g > tty");
  await open();
  tmux("send-keys", "한글 a", "Left", "Left");
  await until(() => tmux("display", "-p", "#{cursor_x},#{cursor_y}").trim() === "6,21");
  tmux("send-keys", "C-z");
  await isRestored();
  enter("fg");
  await shows(/› 한글 a/);
  tmux("resize-window", "-x", "50", "-y", "15");
  await shows(/\n─{50}\n› 한글 a/);
  tmux("send-keys", "C-c", "C-c");
  await isRestored();
  for (const signal of ["SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT"]) {
    process.kill(await open(), signal);
    await isRestored();
  }
  await open();
  await laptop.kill();
  await shows(/The daemon stopped/);
  await isRestored();
});
