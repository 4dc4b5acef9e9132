const RELOAD_MS = 60_000;

/** Reloads the page, unless it did so within the last minute, so that a lasting fault makes no loop. */
export function reloadOnce(): boolean {
  if (Date.now() - Number(sessionStorage.getItem("reloaded")) <= RELOAD_MS) return false;
  sessionStorage.setItem("reloaded", String(Date.now()));
  location.reload();
  return true;
}
