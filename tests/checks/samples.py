"""Made-up credentials, built when the tests run so that the repository holds none."""

import base64
import random
import string

ALPHANUMERIC = string.ascii_letters + string.digits


def noise(length, seed=0, alphabet=ALPHANUMERIC):
    return "".join(random.Random(f"{length}/{seed}").choices(alphabet, k=length))


def key_lines(seed=0):
    return [noise(64, f"{seed}/{line}") for line in range(6)]


def private_key(seed=0, label="RSA PRIVATE KEY"):
    return "\n".join(
        [f"-----BEGIN {label}-----", *key_lines(seed), "Qw==", f"-----END {label}-----"]
    )


def _part(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


WEB_TOKEN = ".".join([_part(b'{"alg":"HS256"}'), _part(b'{"sub":"12345"}'), noise(43)])
TOKENS = {
    "anthropic": f"sk-ant-api03-{noise(93)}AA",
    "aws": "AKIA" + noise(16, alphabet=string.ascii_uppercase + "234567"),
    "github": f"ghp_{noise(36)}",
    "github-fine-grained": f"github_pat_{noise(22)}_{noise(59)}",
    "gitlab": f"glpat-{noise(20)}",
    "hugging-face": f"hf_{noise(34)}",
    "npm": f"npm_{noise(36, 1)}",
    "openai": f"sk-{noise(20, 1)}T3BlbkFJ{noise(20, 2)}",
    "openai-project": f"sk-proj-{noise(120)}",
    "pypi": f"pypi-AgEIcHlwaS5vcmc{noise(90)}",
    "sendgrid": f"SG.{noise(22, 1)}.{noise(43, 1)}",
    "slack": f"xoxb-2048371956-7310592846-{noise(24)}",
    "slack-webhook": f"https://hooks.slack.com/services/T04QK7ZP2/B05RM3XW8/{noise(24, 2)}",
    "stripe": f"sk_live_{noise(24, 1)}",
}

# A path, and how such a file gives a secret its value. `§` stands for the value.
ASSIGNMENTS = [
    (".env", "API_TOKEN=§"),
    (".env.production", 'STRIPE_WEBHOOK_SECRET="§"\r'),
    ("deploy.sh", "export DB_PASSWORD=§"),
    ("backup.sh", "PGPASSWORD='§' pg_dump shop"),
    ("login.sh", "docker login --password § registry"),
    ("fetch.sh", 'curl -H "X-Api-Key: §" "$URL"'),
    ("poll.sh", 'curl "$URL/items?access_token=§&page=2"'),
    ("config.fish", "set -gx API_TOKEN §"),
    ("run.bat", "set DB_PASS=§"),
    ("run.ps1", '$env:API_TOKEN = "§"'),
    ("Makefile", "DEPLOY_TOKEN ?= §"),
    ("Dockerfile", "ENV SECRET_KEY_BASE §"),
    ("app.service", "Environment=SESSION_SECRET=§"),
    (".npmrc", "//registry.test/:_authToken=§"),
    (".netrc", "machine shop.test login me password §"),
    ("app.ini", "passwd = §"),
    ("app.properties", "spring.datasource.password=§"),
    ("app.toml", 'signing_key = "§"'),
    ("app.yml", "client-secret: §"),
    ("folded.yml", "api_token: >-\n  §"),
    ("pod.yml", "- name: DB_PASSWORD\n  value: §"),
    ("app.json", '{"accessToken":"§","ttl":60}'),
    ("pom.xml", "<password>§</password>"),
    ("web.config", '<add key="ApiKey" value="§" />'),
    ("Info.plist", "<key>API_TOKEN</key>\n<string>§</string>"),
    ("database.config", 'connection="Server=db;User Id=app;Password=§;"'),
    ("main.tf", 'master_password   = "§"'),
    ("role.sql", "CREATE ROLE app WITH LOGIN PASSWORD '§';"),
    ("plain.py", 'API_TOKEN = "§"'),
    ("typed.py", 'api_token: Final[str] = "§"'),
    ("bytes.py", 'HMAC_KEY = b"§"'),
    ("wrapped.py", 'SECRET_KEY = (\n    "§"\n)'),
    ("item.py", 'os.environ["API_TOKEN"] = "§"'),
    ("default.py", 'value = os.getenv("API_TOKEN", "§")'),
    ("call.py", 'connect(host, auth_token="§")'),
    ("app.js", "const apiToken = `§`;"),
    ("fallback.js", "const t = process.env.API_TOKEN || '§';"),
    ("app.ts", "private readonly apiKey: string = '§';"),
    ("short.go", 'apiToken := "§"'),
    ("typed.go", 'var jwtSecret []byte = []byte("§")'),
    ("const.rs", 'const API_TOKEN: &\'static str = "§";'),
    ("owned.rs", 'let password = String::from("§");'),
    ("App.java", 'private static final String API_TOKEN = "§";'),
    ("Setter.java", 'source.setPassword("§");'),
    ("App.kt", 'val apiToken: String? = "§"'),
    ("App.cs", 'const string ClientSecret = @"§";'),
    ("App.vb", 'Dim ApiToken As String = "§"'),
    ("define.h", '#define WIFI_PASSWORD "§"'),
    ("array.c", 'static char api_token[64] = "§";'),
    ("app.rb", ":api_token => '§',"),
    ("app.php", "define('DB_PASSWORD', '§');"),
    ("app.ex", '@api_token "§"'),
    ("app.clj", '(def api-token "§")'),
    ("app.R", 'api_token <- "§"'),
    ("optional.py", 'api_token: str | None = "§"'),
    ("settings.py", 'api_token: str = Field(default="§")'),
    ("optional.ts", 'let apiKey: string | undefined = "§";'),
    ("task.json", '{\n  "name": "API_TOKEN",\n  "value": "§"\n}'),
    ("env.tf", 'env {\n  name  = "API_TOKEN"\n  value = "§"\n}'),
    ("variables.tf", 'variable "db_password" {\r\n  type    = string\r\n  default = "§"\r\n}'),
    ("AndroidManifest.xml", '<meta-data android:name="geo.API_KEY" android:value="§" />'),
    ("header.py", 'headers["Authorization"] = "Bearer §"'),
    ("header.go", 'request.Header.Set("Authorization", "Bearer §")'),
    ("header.php", "'Authorization' => 'Bearer §',"),
    ("notes.txt", "The admin password is `§`."),
]
