/** pi-ai's OAuth flows, for the two vendors that offer a sign-in to other programs. build/oauth.ts leaves out the rest. */
import { registerLazyOAuthFlows } from "@earendil-works/pi-ai/lazy-oauth";
import { openaiProvider } from "@earendil-works/pi-ai/providers/openai";
import { openrouterProvider } from "@earendil-works/pi-ai/providers/openrouter";

export function oauthFlow(provider: string) {
  registerLazyOAuthFlows();
  const flow = (provider === "openai" ? openaiProvider : openrouterProvider)().auth.oauth;
  if (!flow) throw new Error(`pi-ai has no sign-in for ${provider}`);
  return flow;
}
