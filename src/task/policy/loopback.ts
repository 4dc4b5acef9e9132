/** Whether a URL leads to the device that opens it. */
export const isLoopback = (url: string): boolean =>
  /^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(new URL(url).hostname);
