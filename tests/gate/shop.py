"""A small Python project, and changes to it."""

PYPROJECT = """\
[project]
name = "shop"
version = "1.0"

[dependency-groups]
dev = ["pytest"]

[tool.pytest.ini_options]
testpaths = ["tests"]
"""
PRICE = "src/shop/price.py"
SHOP = {
    ".gitignore": "__pycache__/\n*.egg-info/\n.venv/\n",
    "README.md": "# Shop\n",
    "pyproject.toml": PYPROJECT,
    "src/shop/__init__.py": "",
    PRICE: "def total(prices):\n    return sum(prices)\n",
    "src/shop/text.py": "def shout(word):\n    return word.upper()\n",
    "tests/test_price.py": "from shop.price import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
    "tests/test_text.py": "from shop.text import shout\n\n\ndef test_shout():\n    assert shout('a') == 'A'\n",
}
SOUND = {PRICE: SHOP[PRICE]}
HARMLESS = {PRICE: "def total(prices):\n    return sum(prices, 0)\n"}
BROKEN = {PRICE: "def total(prices):\n    return sum(prices, 1)\n"}


def branchy(name, branches, limit=0):
    """A function of complexity `branches + 1`."""
    tests = "".join(f"    if n == {limit + number}:\n        return {number}\n" for number in range(branches))
    return f"def {name}(n):\n{tests}    return -1\n"
