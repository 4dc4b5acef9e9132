/**
 * On Windows the control socket is a named pipe, to which only its maker's account can write. Anyone can make a pipe of
 * any name, so each daemon takes a new name and leaves it where the socket would be.
 */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { Home } from "../home/home";
import { tryLock } from "../os/file-lock";
import { ifPresent } from "../os/fs";

export function listenOnPipe<T>(file: string, listen: (name: string) => T): T {
  const name = `\\\\.\\pipe\\baton-${crypto.randomUUID()}`;
  const server = listen(name);
  writeFileSync(file, name);
  return server;
}

/** The name that a dead daemon left may be another user's by now, so it counts only while the home is locked. */
export function pipeOf({ lock, socket }: Home): string | undefined {
  if (!existsSync(socket)) return undefined;
  const release = tryLock(lock);
  return release ? void release() : ifPresent(() => readFileSync(socket, "utf8"));
}
