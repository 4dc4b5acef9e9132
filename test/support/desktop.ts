/** A private X server with real apps on it, and the person who sits at it. */
// Needs: Xvfb openbox xdotool xev xterm xclip mousepad i3lock
import { rmSync } from "node:fs";
import { join } from "node:path";
import { sharedFile } from "../../src/host/desktop/display";
import { desktopPrograms } from "./desktop-programs";
import { until, type World } from "./world";

export type Desktop = Awaited<ReturnType<typeof desktop>>;

export async function desktop(w: World, { size = "1280x800", manager = true } = {}) {
  const server = Bun.spawn(["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", `${size}x24`], { stderr: "ignore" });
  const DISPLAY = `:${new TextDecoder().decode((await server.stdout.getReader().read()).value).trim()}`;
  const programs = desktopPrograms(w, { DISPLAY });
  const { env, run, open } = programs;
  const windowNamed = (title: string) => until(() => run("xdotool", "search", "--onlyvisible", "--name", title), title);
  if (manager) {
    const ready = join(env.HOME, "ready");
    open(["openbox", "--startup", `touch ${ready}`]);
    await until(() => Bun.file(ready).exists());
  }

  return {
    ...{ DISPLAY, server, run, open, windowNamed },
    pointer: () => run("xdotool", "getmouselocation").split(" ", 2).join(" "),

    async form() {
      const seen = await programs.form(["--window-position=0,0", `--window-size=${size.replace("x", ",")}`]);
      await windowNamed("Log in");
      return seen;
    },

    /** A window that fills the screen and reports each button and key, such as "ButtonPress 10,20 1". */
    async recorder() {
      const child = open([
        "stdbuf",
        "-oL",
        "xev",
        "-geometry",
        `${size}+0+0`,
        "-event",
        "button",
        "-event",
        "keyboard",
      ]);
      let log = "";
      void (async () => {
        for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) log += text;
      })();
      await windowNamed("Event Tester");
      const event = /(\w+) event.*\n.*root:\((\d+,\d+)\).*\n.*(?:button |keysym \w+, )(\w+)/g;
      return () => [...log.matchAll(event)].map((match) => match.slice(1).join(" "));
    },

    async [Symbol.asyncDispose]() {
      await programs.close();
      server.kill();
      await server.exited;
      rmSync(sharedFile(`${DISPLAY}-${process.getuid?.()}`, "input"), { force: true });
    },
  };
}
