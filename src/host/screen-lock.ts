import type { Variables } from "./home";

const TIMEOUT_MS = 2000;

/** Asks logind on Linux, and the I/O registry on macOS. A screen that neither knows of counts as unlocked. */
export async function isScreenLocked({ PATH = "", XDG_SESSION_ID = "auto" }: Variables): Promise<boolean> {
  const [name, args, locked] =
    process.platform === "darwin"
      ? (["ioreg", ["-n", "Root", "-d1"], /"CGSSessionScreenIsLocked"=Yes/] as const)
      : (["loginctl", ["show-session", XDG_SESSION_ID, "--property=LockedHint"], /^LockedHint=yes/] as const);
  const program = Bun.which(name, { PATH });
  if (!program) return false;
  const child = Bun.spawn([program, ...args], { env: { PATH }, stderr: "ignore", timeout: TIMEOUT_MS });
  return locked.test(await new Response(child.stdout).text());
}
