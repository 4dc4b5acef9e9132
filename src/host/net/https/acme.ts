/** Gets a certificate for a name or an IP address from an ACME server, by the http-01 challenge. */
import { isIP } from "node:net";
import { crypto as acmeCrypto, Client } from "acme-client";
import * as z from "zod/mini";
import { messageOf, Refusal } from "../../../../sync/refusal";
import { onEveryAddress } from "./bind";

const CHALLENGE_PORT = 80;
const DIRECTORY_MS = 15_000;
/** Let's Encrypt certifies an IP address only under this profile. */
const IP_PROFILE = "shortlived";

const Directory = z.object({ meta: z.optional(z.object({ profiles: z.optional(z.record(z.string(), z.unknown())) })) });

const newKey = async (): Promise<string> => String(await acmeCrypto.createPrivateEcdsaKey());

interface Account {
  key: string;
  url: string;
}

/** With no `account`, it makes one, and so agrees to the server's terms. */
export async function certify(address: string, directoryUrl: string, account?: Account) {
  const answers = new Map<string, string>();
  const fetch = ({ url }: Request) => {
    const answer = answers.get(new URL(url).pathname);
    return new Response(answer, { status: answer ? 200 : 404 });
  };
  const server = onEveryAddress(CHALLENGE_PORT, (hostname) => Bun.serve({ hostname, port: CHALLENGE_PORT, fetch }));
  try {
    return await order(address, directoryUrl, account, answers);
  } catch (error) {
    throw new Refusal(
      `${new URL(directoryUrl).host} gave no certificate for ${address}: ${messageOf(error)}. That address must lead to this computer, with ports 80 and 443 open in its firewall.`,
    );
  } finally {
    await server.stop(true);
  }
}

async function order(
  address: string,
  directoryUrl: string,
  account: Account | undefined,
  answers: Map<string, string>,
) {
  const response = await fetch(directoryUrl, { signal: AbortSignal.timeout(DIRECTORY_MS) });
  const hasProfile = IP_PROFILE in (Directory.parse(await response.json()).meta?.profiles ?? {});
  const accountKey = account?.key ?? (await newKey());
  const client = new Client({
    directoryUrl,
    accountKey,
    accountUrl: account?.url,
    backoffMin: 250,
    backoffMax: 8000,
    backoffAttempts: 14,
  });
  if (!account) await client.createAccount({ termsOfServiceAgreed: true });
  const identifiers = [{ type: isIP(address) ? "ip" : "dns", value: address }];
  const placed = await client.createOrder({ identifiers, ...(isIP(address) && hasProfile && { profile: IP_PROFILE }) });
  for (const { status, challenges } of await client.getAuthorizations(placed)) {
    if (status === "valid") continue;
    const challenge = challenges.find(({ type }) => type === "http-01");
    if (!challenge) throw new Error("it offers no http-01 challenge");
    answers.set(`/.well-known/acme-challenge/${challenge.token}`, await client.getChallengeKeyAuthorization(challenge));
    await client.completeChallenge(challenge);
    await client.waitForValidStatus(challenge);
  }
  const key = await newKey();
  const [, request] = await acmeCrypto.createCsr({ altNames: [address] }, key);
  await client.waitForValidStatus(placed);
  const cert = await client.getCertificate(await client.finalizeOrder(placed, request));
  return { tls: { key, cert }, account: { key: accountKey, url: client.getAccountUrl() } };
}
