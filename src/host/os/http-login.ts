/** HTTP's Basic login. */
import { unescape as decoded } from "node:querystring";

export const basicLogin = (user: string, password: string): string =>
  `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;

/** The Authorization header for the login that an address holds. */
export const loginIn = ({ username, password }: URL): string | undefined =>
  username || password ? basicLogin(decoded(username), decoded(password)) : undefined;
