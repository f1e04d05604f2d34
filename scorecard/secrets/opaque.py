"""Telling compressed or encrypted data from text, media and ordinary binary files."""

import codecs
import re
import zlib
from typing import BinaryIO

_SAMPLE = 4096
_SAMPLES = 8
_SHORTEST = 96  # Below this, any bytes look random.
# Images, fonts, sound and video are compressed, but hold no text. Hashes, certificates and public keys
# are random by nature.
_HOLDS_NO_TEXT = (
    rb"(?s)\x89PNG|\xff\xd8\xff|GIF8|BM....\0\0|II\*\0|MM\0\*|8BPS|icns|DDS |\xabKTX|qoif|"
    rb"v/1\x01|\0\0[\x01\x02]\0.\0|\xff\x0a|"
    rb"wOF[F2]|OTTO|ttcf|\0\x01\0\0\0|\x80\x01....%!|.{34}LP|"
    rb"RIFF|FORM|OggS|fLaC|ID3|\xff[\xe2-\xfb]|\x1aE\xdf\xa3|FLV\x01|0&\xb2u|glTF|"
    rb"\0\0\x01[\xb3\xba]|....(?:ftyp|moov|jP  |JXL )|"
    rb"\xfftOc|\x30(?:\x81.|\x82..)\x30|[\x89\x99]..[\x03\x04]|[\x88\x98].\x04"
)


def may_be_packed(head: bytes) -> bool:
    """Whether a file that begins so is neither UTF-8 text nor a known kind of media."""
    if head.isascii():
        return False
    try:
        codecs.utf_8_decode(head, "strict", False)
    except UnicodeDecodeError:
        return not re.match(_HOLDS_NO_TEXT, head)
    return False


def looks_random(stream: BinaryIO) -> bool:
    """Whether most of it is as even as only compressed or encrypted data is."""
    size = stream.seek(0, 2)
    count = min(_SAMPLES, size // _SAMPLE or 1)
    random = 0
    for index in range(count):
        stream.seek(index * (size // count))
        random += _is_even(stream.read(_SAMPLE))
    return size >= _SHORTEST and 2 * random >= count


def _is_even(sample: bytes) -> bool:
    expected = 256 * (1 - (255 / 256) ** len(sample))  # How many different bytes chance would give
    return len(set(sample)) >= 0.88 * expected and len(zlib.compress(sample, 1)) >= 0.98 * len(sample)
