/** The contact that Web Push requests carry. */
import { expect, test } from "bun:test";
import { contactFor } from "../../src/host/net/delivery";

test("the contact given to a push service is the page's address, where that is a public name", () => {
  expect(contactFor("https://laptop.tail1234.ts.net:8443/")).toBe("https://laptop.tail1234.ts.net:8443");
  for (const page of [undefined, "http://a.org", "https://localhost", "https://mac.local", "https://10.0.0.2"])
    expect(contactFor(page)).toStartWith("mailto:");
});
