import { describe, expect, test } from "bun:test";
import { nodeCrypto as crypto } from "../../src/host/os/crypto";
import { fetchBlob, putBlob } from "../../sync/blobs";
import { concat, text } from "../../sync/bytes";
import { PASS_IDLE_MS, PASS_MAX_MS } from "../../sync/group/passes";
import { HANDSHAKE_MS, initiateHandshake, MAX_HANDSHAKE_BYTES } from "../../sync/handshake";
import { MAX_FRAME_BYTES } from "../../sync/noise";
import { INVITATION_MS, parseLink } from "../../sync/pairing";
import { Simulation } from "../support/peers";

const HOUR_MS = 3_600_000;

async function three() {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  return { sim, laptop, desk, phone: await sim.device("phone", { kind: "phone" }) };
}

describe("pairing", () => {
  test("a computer becomes an admin and a phone may steer, unless the link says otherwise", async () => {
    const { sim, laptop, desk, phone } = await three();
    await sim.pair(laptop, desk);
    await sim.pair(laptop, phone);
    expect([laptop.roster.standing(desk.key), laptop.roster.standing(phone.key)]).toEqual(["admin", "steer"]);
    await sim.pair(desk, phone, { role: "view" });
    expect(desk.roster.standing(phone.key)).toBe("view");
    expect(phone.roster.allowed[desk.key]?.granted?.role).toBe("view");
  });

  test("a link works once, and for five minutes", async () => {
    const { sim, laptop, desk, phone } = await three();
    const [used, old] = [laptop.invite(), laptop.invite()];
    await sim.run(desk.mesh.join(used));
    await expect(sim.run(phone.mesh.join(used))).rejects.toThrow("wrong, used or more than 5 minutes old");
    await sim.tick(INVITATION_MS);
    await expect(sim.run(phone.mesh.join(old))).rejects.toThrow("wrong, used or more than 5 minutes old");
    expect(laptop.roster.introduced[phone.key]).toBeUndefined();
  });

  test("of two devices that race for one link, one pairs", async () => {
    const { sim, laptop, desk, phone } = await three();
    const link = laptop.invite();
    const results = await sim.run(Promise.allSettled([desk.mesh.join(link), phone.mesh.join(link)]));
    expect(results.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  });

  test("a wrong link names its fault, and does not use up the right one", async () => {
    const { sim, laptop, desk, phone } = await three();
    const link = laptop.invite();
    const join = (wrong: string) => sim.run(desk.mesh.join(wrong));
    await expect(join(link.slice(0, -1))).rejects.toThrow("not a whole pairing link");
    await expect(join(`${link.slice(0, -8)}AAAAAAAA`)).rejects.toThrow("That link is wrong");
    await expect(join(phone.invite().replace("phone", "laptop"))).rejects.toThrow("did not make that link");
    await expect(sim.run(laptop.mesh.join(link))).rejects.toThrow("this device's own");
    expect((await join(` ${link}\r\n`)).name).toBe("laptop");
  });

  test("a pairing with one computer reaches no other, and another device's card opens no door", async () => {
    const { sim, laptop, desk, phone } = await three();
    await sim.pair(laptop, desk);
    await sim.pair(laptop, phone, { only: true });
    await sim.until(() => desk.roster.introduced[phone.key]);
    const { platform, self } = phone.device;
    const uninvited = initiateHandshake(sim.dial("phone", "desk"), platform, self, desk.device.self.card);
    await expect(sim.run(uninvited)).rejects.toMatchObject({ code: "unpaired" });
    const posing = initiateHandshake(
      sim.dial("phone", "desk"),
      platform,
      { ...self, card: laptop.device.self.card },
      desk.device.self.card,
    );
    await expect(sim.run(posing)).rejects.toMatchObject({ code: "handshake" });
  });

  test("the network sees no secret, name or content", async () => {
    const { sim, laptop, desk } = await three();
    const task = await laptop.start("a confidential goal");
    const link = laptop.invite();
    await sim.run(desk.mesh.join(link));
    await sim.until(() => desk.hashes(task).length > 0);
    const heard = text(concat(sim.overheard));
    for (const word of ["confidential", "laptop", "desk", task, parseLink(link).secret])
      expect(heard).not.toContain(word);
  });

  test("leaving ends the pairing on both sides", async () => {
    const { sim, laptop, phone } = await three();
    await sim.pair(laptop, phone);
    await phone.mesh.leave(laptop.key);
    await sim.until(() => laptop.roster.standing(phone.key) === "unpaired");
    expect(phone.roster.standing(laptop.key)).toBe("unpaired");
  });
});

describe("passes", () => {
  test("a short pass ends a live link, and a renewal is as short", async () => {
    const { sim, laptop, phone } = await three();
    await sim.pair(laptop, phone, { passMs: 20_000 });
    await sim.pass(19_000);
    expect(laptop.mesh.linkTo(phone.key)).toBeDefined();
    await sim.until(() => phone.mesh.troubles.get(laptop.key)?.code === "expired");
    const task = await laptop.start("begun after the pass ended");
    await sim.pass(5000);
    expect(phone.hashes(task)).toEqual([]);
    await laptop.roster.renew(phone.key);
    expect(laptop.roster.allowed[phone.key]?.expires).toBe(sim.clock.now() + 20_000);
    await sim.until(() => phone.hashes(task).length > 0);
  });

  test("a phone's pass lapses after 7 idle days, and one with a length ends however much it is used", async () => {
    const { sim, laptop, desk, phone } = await three();
    await sim.pair(laptop, desk, { passMs: PASS_MAX_MS });
    await sim.pair(laptop, phone);
    sim.offline.add("phone");
    await sim.pass(10_000);
    const start = sim.clock.now();
    const live = async (ms: number) => {
      while (sim.clock.now() - start < ms) await sim.tick(12 * HOUR_MS);
      return [laptop.roster.standing(desk.key), laptop.roster.standing(phone.key)];
    };
    expect(await live(PASS_IDLE_MS - 12 * HOUR_MS)).toEqual(["admin", "steer"]);
    expect(await live(PASS_IDLE_MS)).toEqual(["admin", "expired"]);
    expect(await live(PASS_MAX_MS - 12 * HOUR_MS)).toEqual(["admin", "expired"]);
    expect(await live(PASS_MAX_MS)).toEqual(["expired", "expired"]);
  });
});

describe("revoking", () => {
  test("an admin's word cuts a device off everywhere, even where it is heard late", async () => {
    const { sim, laptop, desk, phone } = await three();
    await sim.pair(laptop, desk);
    await sim.pair(laptop, phone);
    await sim.pair(desk, phone);
    sim.offline.add("desk");
    await laptop.roster.revoke([phone.key]);
    expect(laptop.mesh.linkTo(phone.key)).toBeUndefined();
    await sim.pass(10_000);
    sim.offline.clear();
    await sim.until(() => [laptop, desk].every(({ key }) => phone.mesh.troubles.get(key)?.code === "revoked"));
    expect(laptop.mesh.linkTo(desk.key)).toBeDefined();
  });

  test("a device that is no admin revokes nobody elsewhere", async () => {
    const { sim, laptop, desk, phone } = await three();
    await sim.pair(laptop, desk);
    await sim.pair(laptop, phone);
    await sim.until(() => phone.roster.introduced[desk.key]);
    await phone.roster.revoke([desk.key]);
    await sim.pass(1000);
    expect(laptop.roster.standing(desk.key)).toBe("admin");
  });

  test("a revoked key stays out, and the same link lets a new key in", async () => {
    const { sim, laptop, phone } = await three();
    await sim.pair(laptop, phone);
    await laptop.roster.revoke([phone.key]);
    const link = laptop.invite();
    await expect(sim.run(phone.mesh.join(`${link.slice(0, -8)}AAAAAAAA`))).rejects.toMatchObject({
      code: "invitation",
    });
    await expect(sim.run(phone.mesh.join(link))).rejects.toMatchObject({ code: "revoked" });
    const fresh = await sim.device("fresh", { kind: "phone" });
    await sim.run(fresh.mesh.join(link));
    expect(laptop.roster.standing(fresh.key)).toBe("steer");
  });
});

describe("links", () => {
  const lastHeard = (sim: Simulation) => sim.overheard.at(-1) ?? new Uint8Array();
  test.each([
    ["forged", () => crypto.random(64), "forged or damaged"],
    ["replayed", lastHeard, "forged or damaged"],
    ["oversized", () => new Uint8Array(MAX_FRAME_BYTES + 1), "over the limit"],
  ])("a frame that is %s closes the link, and the devices recover", async (_, frame, fault) => {
    const { sim, laptop, desk } = await three();
    await sim.pair(laptop, desk);
    await sim.tick();
    [...sim.wires].find(({ to }) => to === "laptop")?.queue.push(frame(sim));
    await sim.tick();
    expect(laptop.faults.join()).toContain(fault);
    expect(desk.faults.join()).toContain(fault);
    const task = await laptop.start("afterwards");
    await sim.until(() => desk.hashes(task).length > 0);
  });

  test("a stranger is dropped for silence, and at once for a large frame", async () => {
    const { sim } = await three();
    const closed: string[] = [];
    sim.dial("silent", "laptop").onClose = () => void closed.push("silent");
    const loud = sim.dial("loud", "laptop");
    loud.onClose = () => void closed.push("loud");
    loud.send(new Uint8Array(MAX_HANDSHAKE_BYTES + 1));
    await sim.tick(HANDSHAKE_MS);
    expect(closed).toEqual(["loud"]);
    await sim.tick();
    expect(closed).toEqual(["loud", "silent"]);
  });

  test("a silent peer shows as gone within 10 s, and is back within 3 s of the network", async () => {
    const { sim, laptop, phone } = await three();
    await sim.pair(laptop, phone);
    await sim.pass(60_000);
    expect(phone.mesh.linkTo(laptop.key)).toBeDefined();
    sim.offline.add("laptop");
    await sim.pass(9500);
    expect(phone.mesh.linkTo(laptop.key)).toBeUndefined();
    sim.offline.clear();
    await sim.pass(2500);
    expect(phone.mesh.linkTo(laptop.key)).toBeDefined();
  });

  test("a blob crosses in pieces, but not a private task's", async () => {
    const { sim, laptop, desk } = await three();
    await sim.pair(laptop, desk);
    const bytes = crypto.random(1_200_000);
    const fetched = async (task: string) => {
      const ref = await putBlob(laptop.device.platform.blobs, task, bytes);
      await sim.run(fetchBlob(desk.device.platform.blobs, desk.mesh.links, task, ref));
      return desk.device.platform.blobs.read(task, ref.hash);
    };
    expect(await fetched(await laptop.start("shared"))).toEqual(bytes);
    await expect(fetched(await laptop.start("mine", { private: true }))).rejects.toThrow("does not hold that file");
  });
});
