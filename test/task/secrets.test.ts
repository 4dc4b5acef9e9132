/** Which texts are secrets by their shape or name, and which only look a little like one. */
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { MASK, Masker, secretsIn } from "../../src/task/policy/secrets";

const random = (length: number) => "q7Xk2Vb9Lm4Tz8Rc1Hw6Nd3Fs5Jy0PgA".repeat(4).slice(0, length);

/** Each text has its secret between the marks. */
const SECRETS = [
  `AccountName=a;AccountKey=«${random(86)}==»;EndpointSuffix=x`,
  `define('DB_PASSWORD', '«${random(20)}»');`,
  "define( 'AUTH_KEY',  '«x#9 (k2$v!q@8z^w&m3)p_r7+t=e5u1y*b6n-c4|a;»' );",
  `- name: DB_PASSWORD\n  value: «${random(20)}»`,
  "k.yaml:- name: DB_PASSWORD\nk.yaml:  value: «correcthorse»",
  `client-key-data: «${btoa(`-----BEGIN RSA PRIVATE KEY-----\n${random(128)}`)}»`,
  `ENV API_TOKEN «${random(20)}»`,
  `ENV["API_TOKEN"] = "«${random(20)}»"`,
  `<add key="ApiKey" value="«${random(20)}»"/>`,
  "config/database.yml:  password: «correcthorse»",
  "  username: shop\n  password: «correcthorse»",
  `+db.test:5432:shop:ada:«${random(20)}»`,
  `token «ghp_${random(36)}» end`,
  `«github_pat_${random(82)}»`,
  `«glpat-${random(20)}»`,
  `a «npm_${random(36)}»`,
  `«sk_live_${random(24)}»`,
  `«xoxb-1234567890-1234567890-${random(24)}»`,
  `«sk-proj-${random(48)}»`,
  `id «AKIA${random(16).toUpperCase()}»`,
  `«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.${random(43)}»`,
  "origin\thttps://ada:«s3cret-word»@git.test/a.git (fetch)",
  `url = https://«${random(24)}»@git.test/a.git`,
  "redis://:«long-and-plain»@cache:6379",
  "//npm.test/:_authToken=«0b9f-11ee-be56»",
  "_auth=«YWRhOnNlY3JldA==»",
  "prod.env:3:PGPASSWORD=«sunflower»",
  "export STRIPE_SECRET='«Pa55word!»'",
  `BW_SESSION=«${random(86)}==»`,
  'db_password = "«correct-horse-battery»"',
  `aws_secret_access_key = «${random(20)}/${random(19)}»`,
  `{"apiKey": "«${random(32)}»"}`,
  "SECRET_KEY = '«django-insecure-a8(x!k2#v9z@q1w$e4r%t7y^u0i&o3p*l6»'",
  'DB_PASSWORD="«sunflower»"',
  'db_password = "«Sunflower!»"',
  "DB_PASSWORD=«Winter.2024x»",
  "<password>«Xk9mP2vLq8z»</password>",
  "Server=db;User Id=sa;Password=«Xk9mP2vLq8z»;",
  "mysql://root:«p@ss9word77»@db/app",
  `AWS_SECRET_ACCESS_KEY=«/${random(39)}»`,
  `«hf_${"qXkVbLmTzRcHwNdFs".repeat(2)}»`,
  "  password: «orange-42-tree»",
  "prod.env:2:DB_PASSWORD=«hunter2»",
  "PGPASSWORD=«tiger» psql -h db",
  'SMTP_PASS="«tiger»"',
  "      POSTGRES_PASSWORD: «tiger»",
  "  password: «hunter22» # the old one",
  "password = «Xk9!p»",
  '{"password": "«Xk9!p»"}',
  "app.properties:7:spring.datasource.password=«tiger»",
  "[client]\r\npassword=«tiger»\r\n",
  "origin https://ada:«tiger»@git.test/a.git",
  "<password>«tiger»</password>",
  "Server=db;Uid=sa;Pwd=«tiger»;",
  "mysql --password=«tiger» app",
  "mysqldump -u root -p«Zx9k1» app",
  "curl -s -u 'ada:«Qw3rt»' https://x.test",
  "sshpass -p «tiger» ssh -p 2222 host",
  "docker login -u ada -p «tiger» r.test",
  "redis-cli -h db -a «tiger» ping",
  "machine git.test login ada password «tiger»",
  "Authorization: Basic «YWRhOnRpZXJz»",
  `> Authorization: Bearer «${random(30)}»`,
  `GET /a?access_token=«${random(20)}»&page=2`,
  `-----BEGIN OPENSSH PRIVATE KEY-----\n«${random(70)}»\n«${random(70)}»\n«Ag==»\n-----END OPENSSH PRIVATE KEY-----`,
  `"-----BEGIN PRIVATE KEY-----\\n«${random(64)}»\\n«${random(64)}»\\n-----END PRIVATE KEY-----\\n"`,
  `+-----BEGIN RSA PRIVATE KEY-----\r\n«+${random(64)}»\r\n«+${random(64)}»`,
];

const ORDINARY = `SORT_KEY=created_at
define('CSRF_TOKEN', 'csrf-token-name');
ENV API_TOKEN_FILE /run/secrets/token1
ENV["API_TOKEN"] = options.token
labels["password"] = "Kennwort"
<add key="TokenLifetime" value="00:30:00"/>
<input name="password" value="{{ password }}">
locales/nl.yml:  password: wachtwoord
  password: hashed
certificate-authority-data: ${btoa(`-----BEGIN CERTIFICATE-----\n${random(64)}`)}
const token = await getToken(user);
password = self.password_hash
apiKey: process.env.OPENAI_API_KEY,
token = base64Token
function getPublicKey(secretKey: Uint8Array): Uint8Array
  credential: X509Credential
TOKEN=read_token(1)
nid_key = self._lib.NID_pbe_WithSHA1And3_Key_TripleDES_CBC
id_challengePassword = "1.2.840.113549.1.9.7"
<password>\${env.REPO_PASSWORD}</password>
GITHUB_TOKEN=/run/secrets/github
PASSWORD_FIELD = "user_password"
ACCESS_TOKEN = "access_token"
"token": "punctuation.definition.string"
DB_PASSWORD=\${DB_PASSWORD}
API_KEY=your-key-here
DATABASE_URL=postgres://postgres:postgres@localhost/app
git@github.com:ada/app.git ssh://git@git.test/a.git
"integrity": "sha512-${random(86)}=="
commit 1d310c4a9be24f0c8d7e55aa0b1c2d3e4f5a6b7c
key: "0f8fad5bd9cb469fa16570867728950e"
max_tokens=100000000
PASS=1200 FAIL=0
  password: string;
  DB_PASSWORD: str
    password=pw,
def login(self, password: bytes):
    password=given
password = hashed
password = args[1]
  "password": "Senha",
  "password": "비밀번호",
MYSQL_ROOT_PASSWORD=root
mysql -u root -p app --port=3306
docker run --name mysql -p3306:3306 mysql
find /var/lib/mysql -print
sshpass -e ssh -p 2222 host
curl -u "$USER:$TOKEN" https://x.test
ASK_PASSWORD=false
https://user:pass@host/path
if (text.startsWith("-----BEGIN PRIVATE KEY-----")) return parseEncodedPrivateKeyDocument(text);
비밀번호 = "여덟 글자 이상이어야 합니다"`;

const plain = (text: string) => text.replace(/[«»]/g, "");
const hidden = (text: string) => text.replace(/«.*?»/g, MASK);

test.each(SECRETS)("%s is masked", (text) => {
  expect(new Masker().text(plain(text))).toBe(hidden(text));
  expect(new Masker().text(hidden(text))).toBe(hidden(text));
});

test.each(ORDINARY.split("\n"))("%s is left alone", (text) => {
  expect(new Masker().text(text)).toBe(text);
});

test("however a stream is cut, no more than a few letters of a secret pass", () => {
  const cut = fc.property(fc.constantFrom(...SECRETS), fc.array(fc.nat(120), { maxLength: 8 }), (text, cuts) => {
    const whole = `before\n${plain(text)}\nafter`;
    const starts = [0, ...cuts.sort((a, b) => a - b)];
    const stream = new Masker().stream();
    const out = starts.map((start, at) => stream.push(whole.slice(start, starts[at + 1]))).join("") + stream.end();
    expect(out).toMatch(/^before\n.*\[masked secret\].*\nafter$/s);
    for (const [, secret = ""] of text.matchAll(/«(.{9,}?)»/g)) expect(out).not.toContain(secret.slice(-9));
  });
  fc.assert(cut, { seed: 1, numRuns: 3000 });
});

test.each([
  `"value": "«${random(20)}»",\n"type": "string",\n"sensitive": true`,
  `"result": "«${random(20)}»",\n"special": false`,
  `"value": "${random(20)}",\n"type": "string"\n},\n"b": {\n"sensitive": true`,
  "- name: LOG_LEVEL\n  value: information1\n- name: DB_PASSWORD\n  value: $(FROM_VAULT)",
  "class Login:\n    username: str\n    password: string",
])("the lines around decide in %j", (text) => {
  expect(new Masker().text(plain(text))).toBe(hidden(text));
});

test("a stream shows a prompt or a progress mark at once", () => {
  for (const piece of ["Continue? ", "ready", "....", "45%", "안녕"])
    expect(new Masker().stream().push(piece)).toBe(piece);
});

test("a variable is a secret by its name and its value together", () => {
  const secret = { PGPASSWORD: "sunflower", GITHUB_PAT: "plainwords", MYSQL_PWD: "x", BW_SESSION: random(40) };
  const settings = {
    SORT_KEY: "created_at",
    PWD: "/home/ada",
    DESKTOP_SESSION: "ubuntu-wayland",
    TOKEN_FIELD: "access",
  };
  expect(secretsIn({ ...secret, ...settings })).toEqual(Object.values(secret));
});

test("a known short password is masked where it stands alone, and refuses no call", () => {
  const masker = new Masker();
  const scope = masker.within("/a");
  scope.learn(["hunter2", "tiger", "true"]);
  expect(scope.text("as hunter2, not hunter20\ntiger\na tiger\ntrue")).toBe(
    `as ${MASK}, not hunter20\n${MASK}\na tiger\ntrue`,
  );
  const stream = scope.stream();
  expect(stream.push("as hunter2") + stream.push("\n") + stream.end()).toBe(`as ${MASK}\n`);
  expect([scope.known("hunter2"), scope.json('"hunter2"'), masker.text("hunter2")]).toEqual([
    "hunter2",
    '"hunter2"',
    "hunter2",
  ]);
});

test("a folder's password is masked only there, and what looks generated is masked everywhere", () => {
  const masker = new Masker();
  masker.within("/a").learn(["sunflower", random(20)]);
  const text = `sunflower ${random(20)}`;
  expect(masker.within("/a").text(text)).toBe(`${MASK} ${MASK}`);
  expect([masker.within("/b").text(text), masker.text(text)]).toEqual([`sunflower ${MASK}`, `sunflower ${MASK}`]);
});

test("a stream that holds back the rest of a colour sequence holds back its start too", () => {
  const stream = new Masker().stream();
  expect([stream.push("tests ...\x1b[32m."), stream.end()]).toEqual(["tests ...", "\x1b[32m."]);
});
