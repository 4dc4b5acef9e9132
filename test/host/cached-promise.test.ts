import { expect, test } from "bun:test";
import { CachedPromise } from "../../src/host/os/cached-promise";

test("callers share one run, a failure is tried again, and a success is kept", async () => {
  const cached = new CachedPromise<number>();
  let runs = 0;
  const get = () => cached.get(async () => (++runs === 1 ? Promise.reject(new Error("once")) : runs));
  expect((await Promise.allSettled([get(), get()])).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  expect([await get(), await get(), runs]).toEqual([2, 2, 2]);
});

test("a late failure does not forget the work that has replaced it", async () => {
  const cached = new CachedPromise<string>();
  const old = Promise.withResolvers<string>();
  const first = cached.get(() => old.promise);
  cached.take();
  await cached.get(async () => "new");
  old.reject(new Error("late"));
  await expect(first).rejects.toThrow("late");
  expect(await cached.current).toBe("new");
});
