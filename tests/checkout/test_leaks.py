"""No output holds a secret of the user's machine, though no pattern would know it for one."""

import json
import random
from urllib.parse import quote

import pytest

from scorecard.secrets import local
from scorecard.secrets.redact import redact, redact_json
from tests.gate.shop import SHOP

KEYS = [random.Random(number).randbytes(16).hex() for number in range(8)]
LEAKY = """\
import os, pytest

@pytest.mark.parametrize("key", [os.environ["SHOP_TOKEN"]])
def test_key(key):
    assert open("config/dev/.env.local").read().split("=")[1].strip() is None
"""


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        (f"API_KEY={KEYS[0]}", KEYS[0]),
        (f'\ufeffexport STRIPE = "{KEYS[1]}" # live\r', KEYS[1]),
        (f"SECRET={KEYS[2]}", KEYS[2][:12]),
        (f"SECRET={KEYS[3]}", KEYS[3][-13:]),
        ("DB_PASSWORD='moonlit garden'", "moonlit garden"),
        ("DB_PASSWORD='tide&harbour'", quote("tide&harbour")),
        ("DATABASE_URL=mysql://app:tangerines@db/shop", "tangerines"),
        ("DATABASE_URL=mysql://app:ripe%40plums@db/shop", "ripe@plums"),
        (f"SENTRY_DSN=https://{KEYS[7]}@sentry.example/1", KEYS[7]),
        ("DB_PASSWORD=Grüße-aus-Köln", ascii("Grüße-aus-Köln")[1:-1]),
        (f'SIGNING_KEY="first line\n{KEYS[4]}"', KEYS[4]),
    ],
)
def test_a_value_of_an_env_file_is_masked(tmp_path, line, printed):
    (tmp_path / ".env").write_text(f"{line}\n", "utf-8")
    local.note_files(tmp_path, [".env"])
    assert redact(f"got {printed}!") == "got [redacted]!"
    assert redact_json({printed: [1, printed]}) == {"[redacted]": [1, "[redacted]"]}


def test_a_passphrase_is_masked_where_it_was_shortened_but_its_words_elsewhere_are_not(tmp_path):
    (tmp_path / ".env").write_text("DB_PASSWORD=purple-monkey-dishwasher-by-the-lake")
    local.note_files(tmp_path, [".env"])
    assert redact("'purple-monke...r-by-the-lake' purple-monkey") == "'[redacted]...[redacted]' purple-monkey"


def test_settings_that_are_no_secrets_stay_readable(tmp_path):
    values = {"DB_PASSWORD": "postgres", "KEY_FILE": tmp_path, "DJANGO_SETTINGS_MODULE": "shop.settings.development"}
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in values.items()))
    local.note_files(tmp_path, [".env"])
    text = " ".join(map(str, values.values()))
    assert redact(text) == text


def test_neither_a_report_nor_sc_why_holds_one(repo):
    repo.commit(SHOP | {".gitignore": "config/\n__pycache__/\n"})
    repo.stage({"tests/test_key.py": LEAKY})
    repo.write({"config/dev/.env.local": f"API_KEY={KEYS[5]}\n"})
    env = {"SHOP_TOKEN": KEYS[6]}
    report = repo.analyze("--staged", "--only", "tests", env=env)
    why = repo.sc("why", "test_key", env=env)
    assert (report.exit, why.returncode) == (1, 0) and "test_key[[redacted]]" in why.stdout
    printed = json.dumps(report) + why.stdout + (repo.root / ".sc/last-scorecard.json").read_text()
    assert not any(part in printed for key in KEYS[5:7] for part in (key[:10], key[-10:]))
