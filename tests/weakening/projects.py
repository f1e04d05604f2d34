"""A small shop in Python and in TypeScript, and a way to describe edits to it."""

import json

PYTHON = {
    ".gitignore": "__pycache__/\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n\n[tool.ruff.lint]\nselect = ["F", "B"]\n',
    "shop/__init__.py": "",
    "shop/cart.py": """\
def total(prices: list[int]) -> int:
    return sum(prices)


def shipping(amount: int) -> int:
    return 0 if amount >= 50 else 5
""",
    "tests/expected.txt": "5",
    "tests/test_cart.py": """\
from pathlib import Path

import pytest

from shop import cart


def test_total():
    assert cart.total([2, 7]) == 9


@pytest.mark.parametrize(("amount", "fee"), [(10, 5), (50, 0)])
def test_shipping(amount, fee):
    assert cart.shipping(amount) == fee


def test_the_fee_on_file():
    assert str(cart.shipping(1)) == Path(__file__).with_name("expected.txt").read_text()
""",
}
TYPESCRIPT = {
    ".gitignore": "node_modules/\n",
    "package.json": json.dumps({"type": "module", "scripts": {"test": "vitest run"}}, indent=1),
    "vitest.config.ts": "export default {\n  test: {},\n};\n",
    "src/cart.ts": """\
export function total(prices: number[]): number {
  return prices.reduce((sum, price) => sum + price, 0);
}
""",
    "src/cart.test.ts": """\
import { expect, test, vi } from "vitest";
import { total } from "./cart";

test("adds up", () => {
  expect(total([2, 7])).toBe(9);
});

test("is empty", () => {
  expect(total([])).toBe(0);
});
""",
}


def edited(files, *edits):
    """Each edit is a path, a text in that file, and its replacement. An empty text appends, and None deletes."""
    files = dict(files)
    for path, old, new in edits:
        text = files.get(path, "")
        assert old in text
        files[path] = new if new is None else text.replace(old, new, 1) if old else text + new
    return files
