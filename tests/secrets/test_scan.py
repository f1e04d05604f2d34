import base64
import gzip
import random
from pathlib import Path

import pytest

from scorecard.base.errors import ScError
from scorecard.secrets import kinds, sieve, table
from scorecard.secrets.redact import redact, remember
from scorecard.secrets.scan import BLOCK, scan
from scorecard.secrets.typing_model import is_drawn
from tests.damage import damaged
from tests.secrets.samples import fill, matching, pem, token

SECRET = "apiVersion: v1\nkind: Secret\ndata:\n  "
JWT = "eyJ«a30».eyJ«a60».«a43»"

LEAKS = [
    ("slack_token", "a.py", "xoxb-«»123456789012-1234567890123-«a24»"),
    ("slack_token", "a.py", "xoxp-«»«d11»-«d11»-«d12»-a7c«h7»"),
    ("aws_access_key", "a.csv", "AKIA«u16»,x"),
    ("aws_secret_key", "credentials", "aws_secret_access_key = «a1»«b39»"),
    ("aws_secret_key", "a.json", '{"SecretAccessKey": "«a1»«b39»"}'),
    ("github_token", "a.json", r'"log": "start\nghp_«a36»\n"'),
    ("github_token", "a.txt", "next=%2Fx%3Ft%3Dghp_«a36»"),
    ("github_token", "a.sh", "T=${T:-ghp_«a36»}"),
    ("github_token", "docs/a.md", "Use `ghp_«a36»`."),
    ("github_token", "a.log", "\x1b[32mghp_«a36»\x1b[0m"),
    ("github_token", "a.yml", "value: ⟦ghp_«a36»⟧"),
    ("slack_token", "a.py", "xoxb-123456789012-«d13»-«a24»"),
    ("slack_webhook", "a.py", "https://hooks.slack.com/services/T0«u8»/B0«u8»/«a24»"),
    ("stripe_key", "tests/test_a.py", "rk_live_«a24»"),
    ("azure_key", "a.txt", "«a52»JQQJ«»99«a26»"),
    ("azure_key", "a.txt", "«a76»AZDO«a4»"),
    ("github_token", "a.log", "ghs_«d7»_eyJ«a30».eyJ«a300».«a86»"),
    ("call_password", "A.java", 'getConnection("jdbc:mysql://db/x", "app", "«a20»");'),
    ("call_password", "a.js", 'jwt.sign({ id: 1, a: 2 }, "«a40»", options)'),
    ("piped_password", "a.sh", 'echo "«a32»" | docker login -u ci --password-stdin'),
    ("secret_file", "master.key", "\ufeff«h32»\r\n"),
    ("call_password", "a.py", 'Fernet(b"«a43»=")'),
    ("kubernetes_secret", "s.yml", "items:\n- data:\n    stripe: ⟦«a24»⟧\n  kind: Secret"),
    ("heroku_key", ".env", "HEROKU_API_KEY=«uuid»"),
    ("datadog_key", "a.yml", "DD_API_KEY: «h32»"),
    ("jwt", "a.js", f'const t = "{JWT}"'),
    ("jwt", "README.md", 'eyJ«a20».⟦{"iss":"supabase","role":"service_role"  }⟧.«a43»'),
    ("signed_url", "a.ps1", "https://a.blob.core.windows.net/c?sv=2022-11-02&sig=«a43»%3D"),
    ("private_key", "k", pem()),
    ("private_key", "k", pem("{}\r\n", "EC PRIVATE KEY")),
    ("private_key", "k.asc", pem(label="PGP PRIVATE KEY BLOCK").replace("-\n", "-\nVersion: GnuPG v2\n\n", 1)),
    ("private_key", "k", pem().replace("-\n", "-\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,«h32»\n\n", 1)),
    ("private_key", "A.java", pem('        builder.append("{}\\n");\n')),
    ("private_key", "a.yml", pem('  - "{}"\n')),
    ("private_key", "a.ipynb", pem('    "\\"{}\\\\n\\"\\n",\n')),
    ("private_key", ".env", "K=" + pem("{} ")),
    ("private_key", "a.sh", pem("echo '{}' >> key.pem\n")),
    ("private_key", "a.xml", pem("{}&#10;")),
    ("private_key", "a.properties", "signer=MIIEvQIBADAN«»BgkqhkiG9w0BAQEFAASC«b600»"),
    ("private_key", "kubeconfig", f"client-key-data: ⟦{pem()}⟧"),
    ("private_key", "a.json", '{"kty": "EC", "x": "«a43»", "d": "«a43»"}'),
    ("url_password", ".env", "U=redis://:«a20»@localhost:6379"),
    ("url_password", ".env", "U=mongodb+srv://app:«a8»%40«a8»@c0.ab1cd.mongodb.net/x"),
    ("url_password", ".env", "U=mysql://app:Winter«»2031!@db.corp.net/x"),
    ("url_password", "a.yml", "u: amqp://app:«a20»@${HOST}/"),
    ("url_password", "a.json", r'"u": "https:\/\/ci:«a20»@corp.net"'),
    ("dsn_password", "a.go", 'sql.Open("mysql", "app:«a20»@tcp(db:3306)/x")'),
    ("url_token", "a.sh", "git clone https://«h40»@git.corp.net/a"),
    ("authorization_header", "a.sh", 'curl -H "Authorization: Bearer «a32»" https://a.io'),
    ("authorization_header", "a.http", "Authorization: Basic ⟦deploy:«a16»⟧"),
    ("authorization_header", "a.py", 'h = {"Authorization": "Token «h40»"}'),
    ("curl_password", "a.sh", "curl -s \\\n  -u deploy:«a20» https://a.io"),
    ("command_password", "a.sh", "mysql -u application -p«a20» shop"),
    ("command_password", "a.sh", "sshpass -p '«a20»' ssh a"),
    ("database_password", "a.sql", "CREATE USER a IDENTIFIED BY '«a20»';"),
    ("database_password", ".pgpass", "db.corp.net:5432:shop:app:«a20»"),
    ("login_password", "a.py", 'get(url, auth=("deploy", "«a20»"))'),
    ("secret_file", "config/master.key", "«h32»"),
    ("secret_file", "secrets/db_password.txt", "«a24»\n"),
    ("kubernetes_secret", "s.yml", SECRET + "stripe: ⟦«a30»⟧"),
    ("kubernetes_secret", "s.yml", SECRET + "url: ⟦postgres://a:«a20»@db/x⟧"),
    ("kubernetes_secret", "s.yml", "data:\r\n  password: ⟦Winter«»2031⟧\r\nkind: Secret\r\n"),
    ("kubernetes_secret", "s.yml", SECRET + '.dockerconfigjson: ⟦{"auths":{"r":{"auth":"«a0»","password":"«a20»"}}}⟧'),
    ("kubernetes_secret", "s.yml", "kind: Secret\nstringData:\n  stripe: «a30»"),
    ("kubernetes_secret", "s.json", '{"kind": "Secret", "data": {"token": "⟦«a24»⟧"}}'),
    ("github_token", "a.js", 'use("ghp_" + "«a36»")'),
    ("github_token", "a.php", "use('gh' . 'p_«a20»'\n  . '«a16»');"),
    ("github_token", "a.py", 'use(\n    "ghp_«a34»"\n    "«a2»"\n)'),
    ("github_token", "a.sh", "use ghp_«a10»\\\r\n«a26»"),
    ("aws_access_key", "a.lua", 'use("AK" .. "IA" .. "«u16»")'),
    ("slack_token", "a.ipynb", r'"use(\"xoxb-\" + \"«d12»-«a24»\")"'),
    ("github_token", "a.txt", "data: " + base64.b64encode(gzip.compress(token().encode(), mtime=0)).decode()),
    ("url_password", ".env", "U=postgres://app:«a9»/«a12»+«a9»@db.corp.net/x"),
    ("url_password", "a.log", "GET /?u=postgres%3A%2F%2Fapp%3A«a20»%40db.corp.net%2Fx"),
    ("swarm_token", "a.sh", "docker swarm join --token SWMTKN-1-«h50»-«h25» a:2377"),
    ("age_key", "keys", "AGE-SECRET-KEY-PQ-1«u58»"),
]
ASSIGNED = [
    (".env", "U=https://«h32»:«h32»@api.corp.net/orders/12"),
    (".env", "SENTRY_KEY=«h32»"),
    (".env", "PASSWORD=«a20»%C3%A4"),
    ("tests/a.rs", 'sntrys_⟦{"iat":1.5,"url":"https://sentry.io","org":"shop"}⟧_«a43»'),
    ("settings.py", "SECRET_KEY = 'django-insecure-«a50»'"),
    ("a.yml", '- {name: DB_PASSWORD, value: "«a24»"}'),
    (".env", "NODES=redis://cache1:6379,redis://:«a24»@cache2.corp.net:6379"),
    ("a.txt", "http://proxy:8080/fetch?to=https://bob:«a24»@git.corp.net/x"),
    (".env", "TLS_SECRET=«a40»"),
    ("a.tfvars", 'pull_secret = "«h40»"'),
    (".env", "CHAT_SOCKET_TOKEN=«a40»"),
    ("ci.yml", "CODACY_PROJECT_TOKEN: «h32»"),
    ("A.java", 'String encodedPassword = "⟦«a24»⟧";'),
    ("a.properties", "spring.security.user.password={noop}«a20»"),
    ("a.sh", "export PGPASSWORD=$'«a20»'"),
    ("a.yml", "api_key: a«h31».K«a15»"),
    ("a.rb", 'ENV["API_SECRET"] ||= "«a32»"'),
    ("a.hcl", 'token = "s.«a24»"'),
    ("nginx.conf", "proxy_set_header X-Api-Key «a32»;"),
    ("slapd.conf", "rootpw\t«a20»"),
    ("a.sql", "CREATE LOGIN a WITH PASSWORD = N'«a20»';"),
    ("a.sh", "sqlcmd -S db -U sa -P «a20»"),
    ("a.sh", "ldapsearch -D cn=a -w «a20»"),
    ("a.sh", "htpasswd -bc users bob «a20»"),
    ("a.js", 'new ethers.Wallet("0x«h64»")'),
    ("a.py", 'Client("AC«h32»", "«h32»")'),
    ("a.lua", "local password = [[«a20»]]"),
    ("a.lua", "conf.api_key = [==[«a32»]==]"),
    ("sys.config", '[{db, [{password, "«a20»"}]}].'),
    ("a.erl", 'Opts = #{api_key => <<"«a32»">>},'),
    ("a.erl", '-define(API_SECRET, <<"«a32»">>).'),
    ("a.pl", "my $password = q{«a20»};"),
    ("a.pm", "api_key => qq(«a32»),"),
    ("a.rb", "secret = %q(«a32»)"),
    ("a.ex", "password: ~s(«a20»)"),
    ("a.cpp", 'auto password = R"(«a20»)";'),
    ("a.swift", 'let apiKey = #"«a32»"#'),
    ("a.html", '<i data-c="{&quot;client_secret&quot;:&quot;«a32»&quot;}">'),
    ("a.xml", '<run args="password=&quot;«a20»&quot;"/>'),
    ("a.log", "?c=%7B%22password%22%3A%22«a20»%22%7D"),
    ("a.json", r'"{\u0022apiKey\u0022:\u0022«a32»\u0022}"'),
    ("A.java", 'String password = "«a5»" + "«a5»" + "«a5»" + "«a5»" + "«a5»";'),
    (".env", "DB_PASSWORD=«a20»"),
    (".env", "DB_PASSWORD=k(«a9»)&«a9»#"),
    (".env", "SMTP_PASS=Winter«»2031!"),
    (".env", "export SESSION_SECRET='«h64»'"),
    (".env", "TOKEN_BILLING=«a32»"),
    (".env", "WEATHER_KEY=«h32»"),
    (".env.example", "JWT_SECRET=«b43»="),
    (".netrc", "machine a.io login ci password «a20»"),
    (".npmrc", "//a.io/:_auth=⟦ci:«a20»⟧"),
    (".npmrc", "//a.io/:_authToken=«uuid»"),
    ("Dockerfile", "ENV API_TOKEN «a32»"),
    ("Dockerfile", "ARG NPM_TOKEN=«uuid»"),
    ("beans.xml", '<property name="password">\n  <value>«a20»</value>'),
    ("task.json", '[{"name":"API_SECRET","value":"«a32»"}]'),
    ("a.yml", "password: &db-password «a24»"),
    ("README.md", "| API key | `«a40»` |"),
    ("a.yml", "password:\n  «a24»"),
    ("a.yml", "api_keys:\n- «a32»"),
    (".env", "REFRESH_TOKEN=«a400»"),
    ("a.vb", 'Dim password As String = "«a20»"'),
    ("a.cpp", 'const wchar_t* password = L"«a20»";'),
    ("a.json", r'"{\\\"password\\\":\\\"«a20»\\\"}"'),
    ("redis.conf", "requirepass «a24»"),
    ("wg0.conf", "PrivateKey = «a2»«b41»="),
    ("config.json", '{"auths": {"a.io": {"auth": "⟦ci:«a20»⟧"}}}'),
    ("a.yml", "token: «h40»"),
    ("a.yml", "secret_key_base: «h128»"),
    ("a.yml", "client_secret: >-\n  «a32»"),
    ("a.yml", "- name: DB_PASSWORD\n  value: «a20»"),
    ("a.yml", "password: ${DB_PASSWORD:-«a20»}"),
    ("a.properties", "url=jdbc:postgresql://db/x?user=a&password=«a20»&ssl=true"),
    ("a.ini", "c = DRIVER={x};SERVER=s;UID=a;PWD={«a20»};"),
    ("a.yml", "weather_key: «h32»"),
    ("a.tf", 'variable "db_password" {\n  type = string\n  default = "«a20»"\n}'),
    ("a.config", '<add key="DbPassword" value="«a20»" />'),
    ("a.plist", "<key>API_KEY</key>\n<string>«a32»</string>"),
    ("a.xml", '<string name="api_secret">«a32»</string>'),
    ("a.sh", 'curl -H "X-Api-Key: «h32»" https://a.io'),
    ("a.sh", "deploy --token «a32» --now"),
    ("a.sql", "ALTER ROLE a PASSWORD '«a20»';"),
    ("a.py", 'API_KEY: str = "«a32»"'),
    ("a.py", 'SECRET = (\n    b"«a32»"\n)'),
    ("a.py", 'os.environ.get("API_SECRET", "«a32»")'),
    ("a.py", 'os.environ["API_KEY"] = "«a32»"'),
    ("a.py", 'API_KEYS = ["«a32»"]'),
    ("a.py", 'if token == "«a32»":'),
    ("a.py", "# password: «a20»"),
    ("tests/test_a.py", 'client_secret = "«a32»"'),
    ("tests/test_a.py", 'token = "«a32»"'),
    ("a.ipynb", r'"api_key = \"«a32»\"\n",'),
    ("a.js", "const s = process.env.JWT_SECRET ?? `«a32»`"),
    ("a.js", 'e={a:1,apiKey:"«h32»",b:2}'),
    ("a.js", 'fetch("https://a.io/v1?api_key=«h32»&q=1")'),
    ("a.go", 'accessToken := "«a32»"'),
    ("a.rs", 'const API_KEY: &str = "«a32»";'),
    ("a.rs", 'let secret = r#"«a32»"#;'),
    ("a.c", '#define WIFI_PASSWORD "«a20»"'),
    ("a.cs", 'var c = "Server=db;User Id=a;Password=«a9»!«a9»;";'),
    ("a.cs", 'var c = "Server=sql.corp.net;User Id=a;Password=Winter«»2031;";'),
    ("A.java", 'source.setPassword("«a20»");'),
    ("a.php", "['client_secret' => '«a32»']"),
    ("a.rb", 'ENV.fetch("API_TOKEN") { "«a32»" }'),
    ("a.ps1", '$p = ConvertTo-SecureString "«a20»" -AsPlainText'),
]
SILENT = [
    ("codecov.yml", 'url: "secret:«a80»"'),
    ("a.php", "$clientSecret = 'RANDOMCHARS-----«a12»';"),
    ("a_test.go", 'clientSecret = "kv2389mfc8t32y32874dm3284dm8"\npassword = "Sup3rv1s0r$4cc3"'),
    ("tests/a.py", "Authorization: Basic ⟦ada:Gr33nH0use⟧"),
    ("Dockerfile", "RUN APP_SECRET_TOKEN=secret DATABASE_ADAPTER=mysql2 make"),
    ("a.rb", "api_key = '«h8»-«h4»-«h4»-«h4»-j«h11»'"),
    ("a.js", ' * token: eyJ«a20».⟦{"sub":"5ebac534954b5413","exp":1589300284}⟧.«a43»'),
    ("a.py", "xoxb-«»1234-1234-«h32» xoxp-«»«d11»-«d13» xoxe.xoxp-«»1-«h12» re_«»QmABCDEF_987654321zqwabc123abc7kp"),
    ("a.py", 'oauth_token_secret = "lsd9kfj23lksd8jfhsd"\nclient_secret = "«a10»qqqqqqqq«a20»"'),
    ("a.md", "whsec_⟦fjsdkfhsdlkjfhalskdjfhlsd⟧"),
    ("a.go", '"db:5432:shop:ada:zqukzqukzquk"\nsecret = "abcd/1234/wxyz@kjq@/zq"'),
    ("a.java", '"x%26consumer_key%3DQZ%2523%2524%255E%252A%2540%2526%26y"'),
    ("a.json", '{"kty": "EC", "d": "870MB6gfuTJ4«a31»", "consumer_secret": "kAcSOqF21Fu8«a31»"}'),
    ("a.cs", "https://«h31»@fake-sentry.io:65535/2147483647 https://«h31»:«h32»@fake-sentry.io:65535/2147483647"),
    ("a.py", '"file:///etc/passwd",\n"magnet:?xt=urn:btih:«h40»"'),
    ("a.json", '{"password": "%F0%9F%8C%B5", "secret": "p%C3%A4ssw%C3%B6rd"}'),
    ("a.py", "ghp_«»aBcDeFgHiJkLmNoPqRsTuVwXyZ0123456789 ghp_«»A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"),
    ("a.py", "ghp_«»qwertyuiopasdfghjklzxcvbnm1234567890 glpat-«»zyxwvutsrqponmlkjihgfedcba"),
    ("a.py", f'API_KEY = "{bytes(range(32)).hex()}"'),
    (".env", "PASSWORD=Ch@ngeMe1!\nAPI_KEY=ThisIsAV3ryL0ngK3y\nPASS=Tr0ub4dor&3"),
    (
        "a.py",
        "https://«h32»:«h32»@o1.ingest.sentry.io/12 http://«h32»:«h32»@example.com/sentry/1 https://«h24»@localhost/2",
    ),
    ("a.txt", "Sentry sentry_version=7, sentry_key=«h32», sentry_secret=«h32»"),
    ("tests/a.rs", 'sntrys_⟦{"iat":1.5,"url":"http://localhost:8000","org":"shop"}⟧_«a43»'),
    ("tests/settings.py", "SECRET_KEY = 'django-insecure-«a50»'"),
    ("tests/a.py", 'assert seen[FINGERPRINT_KEY] == "«h64»"'),
    ("a.test.ts", 'eyJ«a20».⟦{"iat":1633046400,"iss":"hey"}⟧.«a43»'),
    ("a.properties", "password={noop}password1\npassword={cipher}«h64»"),
    ("a.yml", "password: settings.oauth2ClientCredentialsV2.db2Password"),
    ("a.txt", "http://proxy:8080/fetch?to=https://bob:${PASSWORD}@git.corp.net/x"),
    ("a.php", "'url' => 'redis://h:asdfqwer1234asdf@ec2-1.amazonaws.com'"),
    ("a.yml", "existingSecret: pg-cred-«h10»\nm_Key: «h32»\ntraceToken: «h32»"),
    (".htpasswd", "bob:$apr1$«a8»$«a22»"),
    ("a.txt", "Sec-WebSocket-Key: «a22»==\nAuthorization: Bearer invalid-«a40»"),
    ("a.hrl", "-record(r, {oldPasswd = asn1_NOVALUE})."),
    ("A.java", 'newSecretKey("PBKDF2WithHmacSHA256"); password = "{SHA-256}«a44»";'),
    ("a.sh", "curl imap://user:secret;AUTH=XOAUTH2@mail.corp.net/"),
    ("a.json", '{"access_token": "2YotnFZF«»Ejr1zCsicMWpAA"}'),
    ("t/auth.t", 'eyJ«a20».⟦{"sub":"mock-subject","n":1 }⟧.«a43»'.replace("1 }", "1  }")),
    ("a.js", 'u = "ghp_" + "x".repeat(36); v = "sk-" + "folding-cube-wrapper-large-centered-dark-again"'),
    ("a.go", 'import (\n\t"sk_live_"\n\t"«a24»"\n)'),
    ("a.js", "token=q(a1,b2,c3,d4,e5,f6,g7);password=[[a1,b2],[c3,d4]]"),
    ("a.py", 'check(password, "«a20»")'),
    ("a.md", "http://localhost:4873/@types/node2 http://a.io:8080/u/«a20»@b https://a:${PORT}/«a20»@2x.png"),
    ("a.html", "{&quot;public_key&quot;:&quot;«a32»&quot;,&quot;password&quot;:&quot;hello&quot;}"),
    (".env", "GITHUB_TOKEN=ghp_" + "X" * 36),
    (".env", "GITHUB_TOKEN=ghp_" + "0123456789abcdefghijklmnopqrstuvwxyz"),
    (".env", "SLACK=xoxb-your-bot-token-goes-here"),
    (".env", "SLACK=xoxb-«»1234567890-1234567890-abcdefghijklmnop"),
    (".env", "KEY=AKIA«»IOSFODNN7EXAMPLE"),
    (".env", "PASSWORD=changeme123\nSECRET=super-secret-value-2024\nPASS=P@ssw0rd123!"),
    (".env", "DB_PASSWORD=$DB_PASSWORD_V2\nTOKEN=$(cat /run/t0k3n)\nPWD=/home/a1b/x9z"),
    (".env", "U=postgres://postgres:postgres@localhost/x\nV=mysql://root:rootpw2024@db:3306/x"),
    (".env", "STRIPE_KEY=pk_live_«a40»\nRECAPTCHA_SITE_KEY=«a40»\nPUBLIC_KEY=«b43»="),
    (".env", "SENTRY_DSN=https://«h32»@o1.ingest.sentry.io/12"),
    (".env", "CLIENT_ID=«a32»\nKMS_KEY_ID=«uuid»\nSECRET_VERSION=«a32»"),
    (".env", "API_KEY=00000000-0000-0000-0000-000000000000"),
    ("Dockerfile", "ENV GPG_KEY «h40»"),
    ("a.yml", "password: $2b$12$«a53»\npassword_hash: «h64»"),
    ("a.yml", "password: ENC[AES256_GCM,data:«b20»,iv:«b43»=]"),
    ("a.yml", "password: '{cipher}«h64»'\nsecret: \"{{ vault_s3_secret }}\""),
    ("a.yml", "encryptedData:\n  password: AgB«b500»"),
    ("a.yml", "secret: arn:aws:secretsmanager:eu-west-1:«d12»:secret:db-«a6»"),
    ("a.yml", "secret: projects/«d12»/secrets/db2/versions/3"),
    ("a.yml", "key: v1-deps-«h40»\ncache_key: «a32»\nchecksum/secret: «h64»"),
    ("a.yml", "api_key: op://prod/«a26»/credential"),
    ("s.yml", SECRET + "username: ⟦administrator⟧\n  password: ⟦changeme⟧\n  host: ⟦db1.corp.net⟧"),
    ("s.yml", SECRET + "tls.crt: ⟦" + pem(label="CERTIFICATE") + "⟧"),
    ("s.yml", SECRET + "password: {{ .Values.password | b64enc }}"),
    ("a.json", '{"nextPageToken": "«a40»", "ClientToken": "«uuid»", "token": "0x«h40»"}'),
    ("a.json", '{"password": "Passwort ändern", "secret": "Hemmelighetsn\\u00f8kkel"}'),
    ("a.json", '{"key": "«h32»", "id": "cache-key-«h32»", "blob": "«b200»/AKIA«u16»+«b99»"}'),
    ("a.json", '{"js-tokens": "^4.0.0 || ^5.0.0-rc1", "jsonwebtoken": "9.0.2-beta1x"}'),
    ("a.json", '{"src/auth/secret": "«h64»", "lib/password.py": "«h64»"}'),
    ("a.py", "password = args.db2Password\ntoken = base64url2hex(x)\nsecret_key = S3_SECRET_KEY_V4"),
    ("a.py", 'PASSWORD_RE = "^(?=.*[A-Z])(?=.*\\d).{8,}$"\npassword = "^[a-zA-Z0-9_!@#]{8,64}$"'),
    ("a.py", "from hf_transformersAutoModelForSequenceClassification import x"),
    ("a.py", 'KEY = "' + pem().partition("\n")[0] + '\\nMIIEow...\\n"'),
    ("a.js", 'u="?token="+e.a1(t)+"&password="+n.x2Y(r)+"&a"'),
    ("a.js", 'x={password:""}),m(!1),g(!1),c3()},y="a"'),
    ("a.js", 'fetch("http://localhost:8080?mail=a1b@corp.net")'),
    ("a.go", 'const ErrInvalidPassword = "ERR_2FA_INVALID_PW"\nsecretKey = "tls-ca-x509v3.crt"'),
    ("a.md", "Authorization: Bearer YOUR_ACCESS_TOKEN\nAuthorization: Basic ⟦user:password⟧"),
    ("a.md", "Basic authentication/authorization. Bearer token_from_oauth2_flow"),
    ("a.md", "Authorization: Basic ⟦Aladdin:open sesame⟧"),
    ("a.ts", 'eyJ«a20».⟦{"role":"anon"}⟧.«a43»'.replace("}⟧", "}   ⟧")),
    ("authorized_keys", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI«b43» a@b"),
    ("a.js", 'c = {apiKey: "AIzaSy«a33»", authDomain: "a.firebaseapp.com"}'),
    ("a.js", 'algolia: {appId: "«u10»", apiKey: "«h32»", indexName: "docs"}'),
    ("ecdh_test.go", 'PrivateKey: "«h64»",'),
    ("a.yml", "password: ⟦demo⟧"),
    ("a.html", '<input name="authenticity_token" value="«a80»"><g key="«a24»"/>'),
    ("a.yml", "image: vault-secret:«h40»\nsigningkey: «h16»"),
    ("Dockerfile", "RUN apt-key adv --recv-keys «h40»"),
    ("a.md", "dp.pt.bAqhcVzrhy5c«a31»"),
    ("a.yml", "password:\n  x509v3K8sRef: a\nauth_token: AgB«b500»"),
    ("pom.xml", "<releaseManagerKey>«h16»</releaseManagerKey>"),
    ("Podfile.lock", "KeychainSecret: «h40»"),
    ("VERSION", "«h40»\n"),
    ("tests/vectors.txt", "Key = «h64»\ntoken = «h32»"),
]


def found(path, text, **options):
    return [secret.kind for secret in scan(path, text.encode(), **options)]


@pytest.mark.parametrize(("kind", "path", "template"), LEAKS + [(None, *row) for row in ASSIGNED])
def test_a_leak_is_found_once_and_masked(kind, path, template):
    for seed in range(3):
        text = fill(template, seed)
        (secret,) = scan(path, text.encode())
        assert kind in (secret.kind, None)
        assert kind == "secret_file" or secret.value[-12:].decode() not in redact(text)


@pytest.mark.parametrize(("path", "template"), SILENT)
def test_a_look_alike_is_silent(path, template):
    for seed in range(3):
        assert found(path, fill(template, seed)) == []


@pytest.mark.parametrize("kind", table.TOKEN)
def test_each_kind_of_token_is_found_under_its_own_rule(kind):
    rng = random.Random(kind)
    for _ in range(5):
        text = matching(table.TOKEN[kind][1], rng)
        assert found("a.txt", f"use({text})") == [kind], text


@pytest.mark.parametrize(("template", "share"), [("«a12»", 0.85), ("«a16»", 0.96), ("«a24»", 0.99), ("«h32»", 0.99)])
def test_nearly_every_generated_password_counts_as_random(template, share):
    assert sum(bool(found(".env", fill(f"PASSWORD={template}", seed))) for seed in range(500)) >= 500 * share


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_give_the_same_place(encoding, newline):
    text = fill(f"# café\n\nx = {token()}\npassword=«a20»\n").replace("\n", newline)
    assert [(secret.line, secret.column) for secret in scan("a", text.encode(encoding))] == [(3, 5), (4, 10)]


def test_text_in_two_encodings_is_read_in_both():
    data = f"上\n{token(1)}\n".encode("utf-16") + f"\n{token(2)}\n\0\xff".encode("latin-1")
    assert {secret.value.decode() for secret in scan("a", data)} == {token(1), token(2)}


@pytest.mark.parametrize("template", ["«a16»", "«a32»", "«h32»", "«u24»", "«b40»", "«d19»-«a30»"])
def test_nearly_every_generated_key_is_found_in_a_test_too(template):
    assert sum(is_drawn(fill(template, seed).encode()) for seed in range(200)) >= 199


def test_a_key_in_der_form_is_found():
    assert [secret.kind for secret in scan("k", b"\x30\x82\x04\xa4\x02\x01\x00\x02\x82" + bytes(range(256)))] == [
        "private_key"
    ]


@pytest.mark.parametrize("edge", [BLOCK - 20_000, BLOCK, 2 * BLOCK - 20_000])
def test_a_secret_across_blocks_is_found_once_at_its_line(edge):
    for offset in (-100, -20, -1, 0, 1):
        before = (b"some words\n" * edge)[: edge + offset - 1] + b"\n"
        secrets = scan("a", before + fill(pem()).encode() + b"more\n" * BLOCK + token().encode())
        line = before.count(b"\n") + 1
        assert [secret.line for secret in secrets] == [line, line + 8 + BLOCK]


@pytest.mark.parametrize("comment", ["# sc:allow", "// gitleaks:allow", "# pragma: allowlist secret"])
def test_a_comment_silences_only_its_line(comment):
    text = f"{token(1)}\n{token(2)} {comment}\n{token(3)}"
    assert [secret.line for secret in scan("a", text.encode())] == [1, 3]


def test_a_comment_does_not_silence_all_of_a_minified_line():
    assert found("a.js", f"/* sc:allow */{'f();' * 500}'{token()}'") == ["github_token"]


def test_a_teams_pattern_is_found_and_masked():
    patterns = [{"id": "acme", "regex": r"clé (?P<secret>acme-(live|test)-\d{6})"}]
    (secret,) = scan("a", "clé acme-live-902714".encode(), patterns)
    assert (secret.rule, secret.value) == ("secrets.acme", b"acme-live-902714")
    assert redact("clé acme-live-902714!", patterns) == "clé [redacted]!"


@pytest.mark.parametrize(("name", "regex"), [("a", "("), ("a", "(?<=a)b"), ("a", "x*"), ("unreadable", "x")])
def test_an_unusable_pattern_is_a_config_error(name, regex):
    with pytest.raises(ScError) as error:
        scan("a", b"", [{"id": name, "regex": regex}])
    assert error.value.rule == "config.invalid"


def test_random_bytes_never_break_the_scan():
    rng = random.Random(1)
    pieces = [fill(row[-1]).encode() for row in LEAKS + ASSIGNED + SILENT]
    for _ in range(1500):
        parts = [piece[rng.randrange(len(piece)) :][: rng.randrange(200)] for piece in rng.sample(pieces, 4)]
        data = rng.randbytes(rng.randrange(3)).join(parts)
        assert all(secret.line <= data.count(b"\n") + 1 for secret in scan("a.yml", data))
        text = data.decode(errors="surrogateescape")
        assert redact(text).count("\n") == text.count("\n")


def test_redaction_masks_a_value_seen_without_its_name():
    assert redact(fill("assert '«a24»' == ''\n«b64»")) == "assert '[redacted]' == ''\n[redacted]"


def test_the_first_pass_loses_nothing():
    rng = random.Random(3)
    pieces = [fill(row[-1]).encode() for row in LEAKS + ASSIGNED + SILENT]
    texts = pieces + [text for piece in rng.sample(pieces, 60) for text in damaged(piece, 5)]
    for text in texts:
        assert {kind for kind in kinds.built_in() if kinds.regex(kind).search(text)} <= set(sieve.candidates(text))


def test_a_joined_token_is_reported_where_it_begins():
    (secret,) = scan("a.js", fill('a = "x" + "y"\nb = "ghp_" +\n  "«a36»"').encode())
    assert (secret.line, secret.column, len(secret.value)) == (2, 6, 40)


def test_known_values_are_masked_however_many_they_are():
    values = [fill("word-«h12»", seed) for seed in range(100)]
    remember(value.encode() for value in values)
    assert redact(f"is {values[7]}.") == "is [redacted]."
    assert redact(" ".join(values)) == " ".join(["[redacted]"] * 100)


def test_redaction_keeps_ordinary_output():
    text = fill("«h40» /tmp/pytest-of-me/pytest-0/test_a0/src/pkg.py::TestBase64UrlDecoder2::test_utf8 «uuid» é")
    assert redact(text) == text


def test_the_docs_say_how_far_each_format_is_confirmed():
    page = (Path(__file__).parents[2] / "docs/secret-formats.md").read_text(encoding="utf-8")
    assert [kind for kind in table.TOKEN if f"`{kind}`" not in page] == []
