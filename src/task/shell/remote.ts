/** The rules for programs that talk to other machines. */
import { DESTROYS, DESTROYS_ONLINE, ONLINE, PUBLISHES, type Rule, type Rules, SENDS, sub, VERSION } from "./rule";

const FORGE: Rule = {
  does: PUBLISHES,
  options: { text: "-R --repo -t --title -b --body" },
  cases: [
    VERSION,
    { words: sub("auth token"), does: ["host", "secret"] },
    { words: sub("\\S+ delete"), does: DESTROYS_ONLINE },
    { words: sub("status|search|\\S+ (list|view|status|diff|checks|watch|clone|checkout|download)"), does: ONLINE },
    { words: sub("api"), flags: "-X --method -f -F --field --raw-field --input", does: SENDS },
    { words: sub("api"), does: ONLINE },
  ],
};

export const REMOTE: Rules = [
  [
    "curl",
    {
      does: ["network"],
      operands: "address",
      reaches: "address",
      options: {
        address: "--url -x --proxy",
        text: "-X --request -H --header -A --user-agent -u --user -e --referer -m --max-time --connect-timeout --retry --retry-delay -w --write-out -r --range --data-raw --form-string --max-redirs",
        mention: "-d --data --data-binary --data-urlencode --json -F --form -b --cookie --cacert --cert --key",
        read: "-T --upload-file -K --config",
        write: "-o --output -D --dump-header -c --cookie-jar",
      },
      cases: [
        { flags: "-K --config", does: [...ONLINE, "unclear"], reaches: "any" },
        {
          flags: "-d --data --data-raw --data-binary --data-urlencode --json -F --form --form-string -T --upload-file",
          does: ["network", "send"],
        },
        { line: /(^| )(-[a-z]*X|--request)[ =]?(?![ =]|GET|HEAD|OPTIONS)/, does: ["network", "send"] },
        { flags: "-O --remote-name", does: ONLINE },
      ],
    },
  ],
  [
    "wget",
    {
      does: ONLINE,
      operands: "address",
      reaches: "address",
      options: {
        text: "--header -U -T -t --post-data --body-data --method",
        read: "--post-file --body-file -i",
        write: "-O --output-document -o",
        create: "-P",
      },
      cases: [{ flags: "--post-data --post-file --body-data --body-file --method", does: SENDS }],
    },
  ],
  [
    "nc ncat netcat telnet",
    {
      does: SENDS,
      first: "address",
      operands: "text",
      options: { text: "-w -p" },
      cases: [{ flags: "-l", does: ["run"], first: "text" }],
    },
  ],
  ["ping dig nslookup host", { does: ["network"], operands: "text" }],
  ["ssh sftp ftp socat mail mailx sendmail mutt msmtp", { does: SENDS, operands: "text", options: { read: "-i" } }],
  [
    "scp rsync",
    {
      operands: "remote",
      options: { text: "-e --exclude --include" },
      cases: [
        { words: /(^| )[^/ ]+:\S*$/, does: SENDS },
        { words: /(^| )[^/ ]+:/, does: ONLINE },
      ],
    },
  ],
  ["gh", { ...FORGE, reaches: "gh" }],
  ["glab", FORGE],
  [
    "docker podman",
    {
      cases: [
        { words: sub("(image |compose )?push"), does: PUBLISHES },
        { flags: "--push", does: PUBLISHES },
        { words: sub("\\S+ prune|volume rm"), does: DESTROYS },
      ],
    },
  ],
  [
    "kubectl helm terraform tofu pulumi aws gcloud az gsutil vercel netlify fly flyctl wrangler firebase heroku",
    {
      does: PUBLISHES,
      options: { text: "-n --namespace --context --profile --region --project" },
      cases: [
        VERSION,
        { words: sub("fmt|validate|lint|template|dev|build|version|help") },
        { words: /(^| )(delete|destroy|uninstall|terminate|rm|rb)\b/, does: DESTROYS_ONLINE },
        { words: /(^| )(get|describe|list|ls|logs|show|status|plan|preview|init|whoami)\b/, does: ONLINE },
      ],
    },
  ],
];
