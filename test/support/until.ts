/** Waiting on a condition, which tests do in place of sleeping. */

/** Polls until `check` gives something truthy. A throw counts as "not yet", and is reported if time runs out. */
export async function until<T>(check: () => T | Promise<T>, what = String(check), ms = 30_000) {
  let last: unknown = "";
  for (const deadline = Date.now() + ms; Date.now() < deadline; await Bun.sleep(20)) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      last = error;
    }
  }
  throw new Error(`timed out waiting for ${what} ${last}`);
}
