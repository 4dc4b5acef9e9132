/** One address that a command will connect to, and the user's login for it. */
import { join } from "node:path";
import { tryReadText } from "../../os/fs";
import { basicLogin, loginIn } from "../../os/http-login";
import type { Login } from "../../shell/shell";

export interface Route {
  /** With no login in it, but for an ssh user. */
  url: URL;
  /** For a git remote: its address as git's config gives it. */
  address?: string;
  /** The user's own settings name it, so it is followed even to a private address. */
  isUsers?: boolean;
  /** With `isAsked`, the user has not set the login up for this project, so using it takes `login:HOST`. */
  login?: Login & { isAsked?: boolean };
}

/** Splits an address from its login: the one written in it, or else the one in the .netrc of `home`. */
export function takeLogin(address: URL, home?: string): { url: URL; header?: string } {
  const url = new URL(address);
  if (url.protocol === "ssh:") return { url };
  [url.username, url.password] = ["", ""];
  if (loginIn(address)) return { url, header: loginIn(address) };
  const entry = (home && tryReadText(join(home, ".netrc")))
    ?.split(/\bmachine\s+/)
    .find((text) => text.split(/\s/, 1)[0] === url.hostname);
  const [name, secret] = ["login", "password"].map(
    (field) => new RegExp(`\\s${field}\\s+(\\S+)`).exec(entry ?? "")?.[1],
  );
  return { url, header: secret && basicLogin(name ?? "", secret) };
}
