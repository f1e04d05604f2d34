"""The chat completions API, as Ollama and OpenAI-compatible services offer it."""

import ipaddress
import json
import os
import threading
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import requests

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.shapes import obj
from scorecard.formats.documents import json_of
from scorecard.job.config import Config
from scorecard.llm import ollama

Message = dict[str, Any]

_MAX_REPLY = 4 << 20
_ATTEMPTS = 3
_BUSY = (429, 502, 503)


def address(config: Config) -> str:
    return str(config["llm.endpoint" if config["llm.backend"] == "ollama" else "llm.base_url"]).rstrip("/")


def is_local(url: str) -> bool:
    with suppress(ValueError):
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


class Chat:
    """Calls the configured address and no other: redirects are refused, and a local one takes no proxy."""

    def __init__(self, config: Config, deadline: float) -> None:
        self._url = address(config) + "/chat/completions"
        if not self._url.startswith(("http://", "https://")):
            raise ScError("the endpoint is not an http or https address", "Correct llm.endpoint or llm.base_url.")
        self._key = _key(config, self._url)
        if (
            self._key
            and self._url.startswith("http://")
            and not is_local(self._url)
            and config["llm.backend"] != "ollama"
        ):
            raise ScError("the key would be sent unencrypted", "Give llm.base_url an https address.")
        self._settings = {"model": config["llm.model"], "max_tokens": 2000, "temperature": 0}
        self._deadline = deadline
        is_ollama = config["llm.backend"] == "ollama" and not self._url.startswith("https://api.x.ai/")
        self._ollama_url = address(config)[:-3] + "/api/chat" if is_ollama and address(config).endswith("/v1") else None

    def reply(self, messages: list[Message], **options: Any) -> Message:
        body = {"messages": messages, **self._settings, **options}
        status, data = self._with_room(body) or self._patiently(self._url, body)
        if status == 400 and self._gives_way(data):
            return self.reply(messages, **options)
        if status == 400 and options:  # Some models take no tools, and some services no schema.
            return self.reply(messages)
        if status != 200:
            said = " ".join(data.decode("utf-8", "replace").split())
            said = said.replace(self._key, "[redacted]") if self._key else said
            raise ScError(f"the endpoint answered {status}: {said[:300]}", "Check llm.model, the address and the key.")
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            if isinstance(message := json.loads(data)["choices"][0]["message"], dict):
                return message
        raise ScError("the endpoint's answer is not a chat completion", "Check that the address ends in /v1.")

    def _with_room(self, body: Message) -> tuple[int, bytes] | None:
        """Sends a request that Ollama would cut to its own API. None for a short one, and for another server."""
        if not (self._ollama_url and "max_tokens" in body and (context := ollama.context_for(body))):
            return None
        status, data = self._patiently(self._ollama_url, ollama.request(body, context))
        answer = obj(json_of(text_of(data)))
        if status == 200 and isinstance(answer.get("message"), dict):
            return status, json.dumps({"choices": [answer]}).encode()
        if status in (400, 500) and isinstance(answer.get("error"), str):
            return status, data
        self._ollama_url = None
        return None

    def _gives_way(self, refusal: bytes) -> bool:
        """OpenAI's reasoning models take no temperature, and a limit of another name that counts their reasoning."""
        if b"max_completion_tokens" in refusal and self._settings.pop("max_tokens", None):
            self._settings["max_completion_tokens"] = 16_000
            return True
        return b"temperature" in refusal and self._settings.pop("temperature", None) is not None

    def _patiently(self, url: str, body: Message) -> tuple[int, bytes]:
        for attempt in range(1, _ATTEMPTS + 1):
            status, pause, data = self._within_deadline(url, body)
            seconds = float(pause) if pause.isdecimal() else attempt
            if status not in _BUSY or attempt == _ATTEMPTS or time.monotonic() + seconds > self._deadline:
                break
            time.sleep(seconds)
        return status, data

    def _within_deadline(self, url: str, body: Message) -> tuple[int, str, bytes]:
        """A socket's timeout starts again with each byte, so the whole exchange is timed from outside."""
        answers: list[tuple[int, str, bytes] | Exception] = []
        thread = threading.Thread(target=lambda: answers.append(self._post(url, body)), daemon=True)
        thread.start()
        thread.join(max(self._deadline - time.monotonic(), 0))
        if not answers or isinstance(answers[0], requests.Timeout):
            raise ScError("the model did not answer in time", "Raise llm.timeout_seconds, or use a smaller model.")
        if isinstance(answers[0], Exception):
            raise ScError(
                f"the endpoint could not be reached ({type(answers[0]).__name__})",
                "Start the model's server, or correct llm.endpoint or llm.base_url.",
            )
        return answers[0]

    def _post(self, url: str, body: Message) -> tuple[int, str, bytes] | Exception:
        try:
            with requests.Session() as session:
                session.trust_env = not is_local(self._url)
                wait = max(self._deadline - time.monotonic(), 0.01)
                with session.post(
                    url, json=body, auth=self._sign, timeout=wait, allow_redirects=False, stream=True
                ) as response:
                    data = response.raw.read(_MAX_REPLY, decode_content=True)
                    return response.status_code, response.headers.get("Retry-After", ""), data
        except Exception as error:  # Whatever the network does, the review is skipped and the gate goes on.
            return error

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """As `auth`, it also keeps requests from sending what ~/.netrc holds."""
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request


def _key(config: Config, url: str) -> str:
    if config["llm.backend"] == "ollama":
        own = os.environ.get("XAI_API_KEY") if url.startswith("https://api.x.ai/") else None
        return (own or os.environ.get("LLM_API_KEY", "")).strip()
    name = config["llm.api_key_env"]
    if key := os.environ.get(name, "").strip():
        return key
    raise ScError(f"{name} is not set", "Set it to the service's key, or name another variable in llm.api_key_env.")
