/** The local network: noticing that this machine's addresses have changed, and finding a peer whose address has. */
import { createHmac, randomBytes } from "node:crypto";
import { createSocket, type Socket } from "node:dgram";
import { BlockList } from "node:net";
import { type NetworkInterfaceInfo, networkInterfaces } from "node:os";
import { isPrivateAddress } from "./address";

const POLL_MS = 500;
const ANSWER_MS = 300;
const NONCE_BYTES = 16;

const ownEntries = (): NetworkInterfaceInfo[] => Object.values(networkInterfaces()).flatMap((entries = []) => entries);
const lanEntries = () => ownEntries().filter(({ address }) => isPrivateAddress(address));

/** `changed` is told whether an address was lost. Returns the function that stops watching. */
export function watchAddresses(changed: (isLoss: boolean) => void): () => void {
  const read = () => new Set(ownEntries().map(({ address }) => address));
  let known = read();
  const timer = setInterval(() => {
    const [before, now] = [known, read()];
    known = now;
    if (before.symmetricDifference(now).size > 0) changed(!before.isSubsetOf(now));
  }, POLL_MS);
  return () => clearInterval(timer);
}

/** The address that this machine now has in the subnet of `host`, if it has lost that one. */
export function successorOf(host: string, entries = lanEntries()): string | undefined {
  if (!isPrivateAddress(host) || entries.some(({ address }) => address === host)) return undefined;
  return entries.find(({ address, cidr }) => {
    const subnet = new BlockList();
    subnet.addSubnet(address, Number(cidr?.split("/")[1] ?? 32));
    return subnet.check(host);
  })?.address;
}

/** Only a device that knows the link key can ask, or recognise the answer. The link's handshake is the real check. */
const proofOf = (dh: string, part: "ask" | "here", nonce: Uint8Array): Buffer =>
  Buffer.concat([nonce, createHmac("sha256", dh).update(`baton ${part}`).update(nonce).digest()]);

/** Answers broadcasts on the UDP port that has the number of this device's TCP port. */
export function answerLocators(port: number, dh: string, report: (error: unknown) => void): Socket {
  const socket = createSocket({ type: "udp4", reuseAddr: true }).on("error", report);
  socket.on("message", (message, from) => {
    const nonce = message.subarray(0, NONCE_BYTES);
    if (isPrivateAddress(from.address) && message.equals(proofOf(dh, "ask", nonce)))
      socket.send(proofOf(dh, "here", nonce), from.port, from.address);
  });
  return socket.bind(port);
}

function broadcastOf({ address, netmask }: NetworkInterfaceInfo): string {
  const mask = netmask.split(".").map(Number);
  return address
    .split(".")
    .map((part, at) => Number(part) | (255 - (mask[at] ?? 255)))
    .join(".");
}

/** Asks the subnet that `url` was in. Undefined if this machine is not in it, or nobody answers. */
export function locate(url: string, dh: string): Promise<string | undefined> {
  const old = URL.parse(url);
  const isInSubnet = (entry: NetworkInterfaceInfo) =>
    !!old && broadcastOf({ ...entry, address: old.hostname }) === broadcastOf(entry);
  const entry =
    old?.protocol === "http:" && old.port && isPrivateAddress(old.hostname) && lanEntries().find(isInSubnet);
  if (!entry) return Promise.resolve(undefined);
  const { promise, resolve } = Promise.withResolvers<string | undefined>();
  const nonce = randomBytes(NONCE_BYTES);
  const socket = createSocket("udp4").on("error", () => resolve(undefined));
  socket.on("message", (message, from) => {
    if (message.equals(proofOf(dh, "here", nonce))) resolve(`http://${from.address}:${old.port}`);
  });
  socket.bind(0, () => {
    socket.setBroadcast(true);
    socket.send(proofOf(dh, "ask", nonce), Number(old.port), broadcastOf(entry));
  });
  const timer = setTimeout(() => resolve(undefined), ANSWER_MS);
  return promise.finally(() => {
    clearTimeout(timer);
    socket.close();
  });
}
