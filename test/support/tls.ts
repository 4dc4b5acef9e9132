// Needs: openssl nginx
import { isIP } from "node:net";
import { join } from "node:path";
import { until } from "./until";

/** A self-signed certificate. A daemon trusts it through NODE_EXTRA_CA_CERTS. */
export function certificate(folder: string, hosts = ["localhost"]): { cert: string; key: string } {
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const names = hosts.map((host) => `${isIP(host) ? "IP" : "DNS"}:${host}`).join();
  const request = `req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=${hosts[0]} -addext subjectAltName=${names}`;
  const { success, stderr } = Bun.spawnSync(["openssl", ...request.split(" "), "-out", cert, "-keyout", key]);
  if (!success) throw new Error(`openssl: ${stderr}`);
  return { cert, key };
}

export { freePort } from "./port";

/** nginx on loopback, set up as docs/devices.md says. It logs to `access.log` in the folder. */
export async function tlsProxy(
  folder: string,
  { cert, key }: ReturnType<typeof certificate>,
  port: number,
  to: number,
) {
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${folder};`);
  await Bun.write(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; user root; pid ${folder}/pid; events {}
    http { access_log ${folder}/access.log; ${temporary.join(" ")}
      server { listen 127.0.0.1:${port} ssl; ssl_certificate ${cert}; ssl_certificate_key ${key};
        location / { proxy_pass http://127.0.0.1:${to}; proxy_http_version 1.1;
          proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection "upgrade"; } } }`,
  );
  const program = Bun.which("nginx") ?? "/usr/sbin/nginx";
  const nginx = Bun.spawn([program, "-e", `${folder}/error.log`, "-c", `${folder}/nginx.conf`]);
  await until(() => Bun.file(join(folder, "pid")).exists());
  return nginx;
}
