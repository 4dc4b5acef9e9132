/** How much a model reasons, from least to most. This file loads no schema, since the command line's parser needs it. */
export const EFFORTS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
