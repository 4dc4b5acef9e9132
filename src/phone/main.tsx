/** The page's entry point: opens the database, pairs from a link in the URL, and stops when a newer tab takes over. */
import "./platform/polyfills";
import { render } from "preact";
import { Elsewhere } from "../../sync/handshake";
import { HEARTBEAT_MS } from "../../sync/link";
import { parseLink } from "../../sync/pairing";
import { messageOf, Refusal } from "../../sync/refusal";
import { pairingsAtStake, wasRevokedBy } from "../agent/device/revocation";
import { App } from "./app";
import { Splash } from "./components/layout";
import { toast } from "./components/toast";
import { Phone } from "./phone";
import { Database } from "./platform/database";
import { reloadOnce } from "./platform/reload";
import { guardTaps } from "./platform/tap-guard";
import { followViewport } from "./platform/viewport";
import { takePairingLink } from "./route";
import { labels, language, loadLanguage } from "./wording";

const isDisplaced = (error: unknown) => error instanceof Refusal && error.code === "displaced";

function report(context: string, error: unknown): void {
  if (isDisplaced(error)) return;
  console.error(context, error);
  toast(messageOf(error));
}

const showFatal = (title: string, text: string, action: string) =>
  render(
    <Splash title={title} text={text}>
      <button type="button" class="button primary" onClick={() => location.reload()}>
        {action}
      </button>
    </Splash>,
    document.body,
  );

async function start(firstLink: string | undefined): Promise<void> {
  const [database] = await Promise.all([Database.open(), loadLanguage()]);
  const tab = new AbortController();
  const { signal } = tab;
  let phone: Phone | undefined;
  const show = () => phone && !signal.aborted && render(<App phone={phone} pair={pair} />, document.body);

  async function pair(link: string): Promise<void> {
    if (!phone) return;
    const { mesh } = phone.network;
    const { dh } = parseLink(link);
    try {
      await mesh.join(link, phone.computers.length === 0);
    } catch (error) {
      // The phone keeps its key at the group's page, so the link is used there.
      if (error instanceof Elsewhere) return location.assign(`${error.page}/#${link.trim().split("#")[1]}`);
      if (!wasRevokedBy(mesh.roster, dh, error)) throw error;
      const others = pairingsAtStake(mesh, dh);
      if (others.length > 0) throw new Refusal(labels.needsNewKey(others.join(", ")));
      // A revoked key is refused for good. The invitation was found good, and is still unused.
      await phone.deleteKey();
      phone = await Phone.open(database, report);
      await phone.network.mesh.join(link).finally(show);
    }
    toast(undefined);
    // Asks the browser not to evict the key when space runs short.
    void navigator.storage?.persist();
  }

  async function pairAndShow(link: string | undefined): Promise<void> {
    if (link) {
      render(<Splash title={labels.pairing} busy />, document.body);
      await pair(link).catch((error) => toast(messageOf(error), "lasting"));
    }
    show();
  }

  database.displaced.on(() => {
    tab.abort();
    phone?.close();
    showFatal(labels.otherTab, labels.otherTabText, labels.useHere);
    addEventListener("hashchange", () => location.reload());
    document.addEventListener("visibilitychange", () => document.hidden || location.reload());
  });
  database.outdated.on(() => {
    tab.abort();
    phone?.close();
    if (!reloadOnce()) showFatal(labels.cannotStart, labels.storageLost, labels.tryAgain);
  });
  phone = await Phone.open(database, report);
  if (signal.aborted) return phone.close();

  for (const change of ["online", "offline"]) addEventListener(change, () => phone?.reconnect(), { signal });
  let hiddenAt = Date.now();
  const onVisibility = () => {
    if (document.hidden) hiddenAt = Date.now();
    else if (Date.now() - hiddenAt > HEARTBEAT_MS) phone?.reconnect();
  };
  document.addEventListener("visibilitychange", onVisibility, { signal });
  addEventListener("hashchange", () => pairAndShow(takePairingLink()), { signal });
  await pairAndShow(firstLink ?? takePairingLink());
}

// The server cannot see whether a proxy has added HTTPS. Without it the page calls no model, so it tightens its own
// content security policy.
if (!isSecureContext) {
  const policy = { httpEquiv: "content-security-policy", content: "connect-src 'self' ws: wss:" };
  document.head.append(Object.assign(document.createElement("meta"), policy));
}
document.documentElement.lang = language;
guardTaps();
followViewport();
start(takePairingLink())
  .catch((error) => isDisplaced(error) || showFatal(labels.cannotStart, messageOf(error), labels.tryAgain))
  .finally(installWorker);
// A page restored from the back button's cache may have missed another tab's writes.
window.addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

/** It fetches the whole page again, so it waits until the page has started and paired. */
function installWorker(): void {
  if (!("serviceWorker" in navigator)) return;
  navigator.serviceWorker.register("/sw.js").catch((error) => console.error("installing the worker", error));
  navigator.serviceWorker.onmessage = ({ data }) => {
    location.hash = String(data);
  };
}
