/** A remote's address as it may go to another computer, and which project it names. */
import { resolve } from "node:path";
import { findSecrets } from "../../task/policy/secret-shapes";
import { remoteUrlOf } from "./config";

const URL_PARTS = /^(https?|ssh|git|file|git\+ssh|ssh\+git):\/\/(?:([^/]*)@)?([^?#]*)/i;

/**
 * Without its password or token. Undefined for one that has git start a helper program, as `ext::` does, or that ssh
 * could take for an option. A relative path is from `top`.
 */
export function portableAddress(address: string, top: string): string | undefined {
  if (/^$|(^|[@[]|\/\/)-|^[\w+.-]*::|\p{Cc}/u.test(address)) return undefined;
  const [, scheme = "", login = "", rest] = URL_PARTS.exec(address) ?? [];
  const user = /ssh/i.test(scheme) && login ? `${login.split(":")[0]}@` : "";
  const isUrl = address.includes("://");
  const plain = isUrl ? `${scheme}://${user}${rest}` : /^(~|[^/]+:)/.test(address) ? address : resolve(top, address);
  return (isUrl && !(scheme && URL.canParse(plain))) || findSecrets(plain).length > 0 ? undefined : plain;
}

/** The same for a project's ssh and HTTPS addresses. */
export function projectAt(address: string): string {
  const url = remoteUrlOf(address);
  const whole = url ? `${url.hostname}${url.pathname}`.toLowerCase() : address.replace(/^file:\/\//, "");
  return whole.replace(/(\/?\.git)?\/*$/, "");
}
