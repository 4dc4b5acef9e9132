/** What a cloud's SDK needs besides a credential. None of it is secret, so `baton setup` saves it in the config. */

export interface CloudSetting {
  /** The variable that the SDK reads, then others that mean the same. */
  variables: [string, ...string[]];
  /** Its option in `baton setup`, which also asks for it. Unset: it is only taken from the shell. */
  option?: "region" | "profile" | "project" | "location";
  usual?: string;
  /** The SDK does not work without it, unless there is a key. */
  isNeeded?: boolean;
  isPath?: boolean;
}

export const CLOUD_SETTINGS = new Map<string, CloudSetting[]>([
  [
    "azure",
    [
      { variables: ["AZURE_OPENAI_RESOURCE_NAME"] },
      { variables: ["AZURE_OPENAI_API_VERSION"] },
      { variables: ["AZURE_OPENAI_DEPLOYMENT_NAME_MAP"] },
    ],
  ],
  [
    "bedrock",
    [
      { variables: ["AWS_REGION", "AWS_DEFAULT_REGION"], option: "region", usual: "us-east-1" },
      { variables: ["AWS_PROFILE"], option: "profile" },
    ],
  ],
  [
    "vertex",
    [
      { variables: ["GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"], option: "project", isNeeded: true },
      { variables: ["GOOGLE_CLOUD_LOCATION"], option: "location", usual: "global" },
      { variables: ["GOOGLE_APPLICATION_CREDENTIALS"], isPath: true },
    ],
  ],
]);
