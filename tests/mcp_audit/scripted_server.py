"""An MCP server that behaves, or misbehaves, as the JSON file in its first argument says."""

import json
import os
import sys
import time

MODERN = "2026-07-28"
META = "io.modelcontextprotocol/"
LISTS = {"tools/list": "tools", "resources/list": "resources", "prompts/list": "prompts"}


def error(code, **data):
    return {"error": {"code": code, "message": "refused", "data": data}}


def page(items, key, params, size):
    start = {None: 0, "": size}.get(params.get("cursor")) or int(params.get("cursor") or 0)
    end = start + size
    more = {"nextCursor": "" if start == 0 else str(end)} if end < len(items) else {}  # "" is a real cursor.
    return {"result": {key: items[start:end], **more}}


def answer(script, request):
    method, params = request["method"], request.get("params", {})
    info = {"name": script.get("name", "demo"), "version": "1.0"}
    capabilities = {key: {} for key in LISTS.values() if key in script}
    if method in script.get("replies", {}):
        return script["replies"][method]
    if script.get("modern"):
        if params.get("_meta", {}).get(f"{META}protocolVersion") != MODERN:
            return error(-32022, supported=[MODERN])
        if method == "server/discover":
            meta = {f"{META}serverInfo": info}
            return {"result": {"supportedVersions": [MODERN], "capabilities": capabilities, "_meta": meta}}
    elif method == "initialize":
        revision = script.get("revision", "2025-11-25")
        return {"result": {"protocolVersion": revision, "capabilities": capabilities, "serverInfo": info}}
    if LISTS.get(method) in script:
        return page(script[LISTS[method]], LISTS[method], params, script.get("page", 10_000))
    return error(-32601)


def main():
    with open(sys.argv[1], encoding="utf-8") as file:
        script = json.load(file)
    with open(sys.argv[1] + ".log", "a", encoding="utf-8", buffering=1) as log:
        print(json.dumps({"pid": os.getpid(), "env": dict(os.environ), "argv": sys.argv[2:]}), file=log)
        scope = {"os": os, "sys": sys, "time": time, "json": json, "script": script, "log": log}
        exec(script.get("start", ""), scope)
        for line in sys.stdin:
            log.write(line)
            request = scope["request"] = json.loads(line)
            exec(script.get("on", {}).get(request.get("method"), ""), scope)
            if "id" in request and "method" in request and (reply := answer(script, request)):
                print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
