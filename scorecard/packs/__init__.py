"""One module a language: markers, commands and manifests. A pack starts no process and decides no verdict."""

from scorecard.packs import go, node, python, rust

ALL = (python.PACK, node.PACK, go.PACK, rust.PACK)
