import { join } from "node:path";

/** A self-signed certificate for localhost. A daemon trusts it through NODE_EXTRA_CA_CERTS. */
export function certificate(folder: string): { cert: string; key: string } {
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext subjectAltName=DNS:localhost";
  const { success, stderr } = Bun.spawnSync(["openssl", ...request.split(" "), "-out", cert, "-keyout", key]);
  if (!success) throw new Error(`openssl: ${stderr}`);
  return { cert, key };
}

export function freePort(): number {
  using probe = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  return probe.port;
}
