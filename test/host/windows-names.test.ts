/** File names that Windows would misread. */
import { expect, test } from "bun:test";
import { refuseReservedName } from "../../src/host/windows/names";

test("Windows refuses the names that it would read as something else", () => {
  for (const path of ["a/..\\..\\b", ".env::$DATA", ".env.", "a /b", "src/NUL.txt", "com1", "C:/x", "what?"]) {
    expect(() => refuseReservedName(path, "win32")).toThrow("Windows does not allow");
    expect(() => refuseReservedName(path, "linux")).not.toThrow();
  }
  for (const path of [".env", "src/합 계.txt", "console.log", "a.b/nullable"])
    expect(() => refuseReservedName(path, "win32")).not.toThrow();
});
