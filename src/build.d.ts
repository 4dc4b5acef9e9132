/** When this binary was built, in milliseconds. A later build replaces an earlier one's daemon. */
declare const BUILD: number;
declare const VERSION: string;
/** Where this version's release is published. Empty in a build that is not one. */
declare const RELEASE: string;

/** The phone page's files by path, as build/phone.ts makes them. */
declare module "baton:phone" {
  const pages: Record<string, { type: string; gzip: string; br: string }>;
  export default pages;
}

/** The licence notices of the bundled libraries, as build/notices.ts gathers them. */
declare module "baton:notices" {
  const notices: string;
  export default notices;
}
