/** Parsing and choosing the addresses that a device listens on. */
import { describe, expect, test } from "bun:test";
import { isExposed, lanAddress, parseListen, parseOrigin } from "../../src/host/net/address";

describe("addresses", () => {
  test("each spelling of an address has one form, and a wrong one is refused", () => {
    expect(parseListen("[::1]:80")).toEqual({ host: "::1", port: 80 });
    expect(parseListen("0:7600").host).toBe("0.0.0.0");
    expect(parseListen("192.168.1.20:0")).toEqual({ host: "192.168.1.20", port: undefined });
    for (const wrong of ["", ":80", "a:70000", "a:b", "http://a:80", "7600"])
      expect(() => parseListen(wrong)).toThrow("HOST:PORT");
    expect(parseOrigin("https://Baton.Example.org:443/")).toBe("https://baton.example.org");
    for (const wrong of ["example.org", "ftp://a", "https://a/baton", "https://u:p@a", "https://a/#x"])
      expect(() => parseOrigin(wrong)).toThrow("no path");
  });

  test("only plain HTTP beyond this machine counts as exposed", () => {
    const urls = ["http://10.0.0.2:1", "http://127.0.0.1.example.org", "http://[::1]:1", "https://a"];
    expect(urls.map(isExposed)).toEqual([true, true, false, false]);
  });

  test("the local network is never a public address or a container's", () => {
    const others = {
      lo: [{ address: "127.0.0.1" }],
      docker0: [{ address: "172.17.0.1" }],
      eth0: [{ address: "203.0.113.9" }],
    };
    expect(lanAddress(others)).toBeUndefined();
    expect(lanAddress({ ...others, wlan0: [{ address: "fe80::1" }, { address: "192.168.1.20" }] })).toBe(
      "192.168.1.20",
    );
  });
});
