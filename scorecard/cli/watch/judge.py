"""One run of `sc watch`, in a process of its own."""

from scorecard.engine import worker


def answer(own: worker.Worker, call: worker.Message) -> worker.Message:
    from scorecard.engine.analyze import Request, analyze

    request = Request(**call, llm="off", is_watched=True, excuses_old_failures=call["diff"] == "HEAD")
    return {"report": analyze(request, own.watch, lambda report: own.send({"interim": report}))}


if __name__ == "__main__":
    worker.serve(answer)
