import pytest

from scorecard.base.errors import ScError
from scorecard.mcp_audit.gate import with_baseline
from tests.mcp_audit.kit import judge, tool

TEXT, NUMBER, WHOLE = {"type": "string"}, {"type": "number"}, {"type": "integer"}
ITSELF = {"$ref": "#/$defs/T"}


def shape(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def optional(schema):
    return {"anyOf": [schema, {"type": "null"}]}


def referring(definition):
    return shape(a=optional({"$ref": "#/$defs/T"})) | {"$defs": {"T": definition}}


def kinds(before, after):
    compared = with_baseline(judge(*after), judge(*before))["baseline"]
    assert compared["regressed"] or not compared["breakingChanges"]
    return " ".join(change["kind"] for change in compared["breakingChanges"])


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (shape(a=TEXT), shape(a=TEXT, b=TEXT), ""),
        (shape("a", a=TEXT), shape(a=optional(TEXT)), ""),
        (shape(a=WHOLE), shape(a=NUMBER), ""),
        (shape(a={"enum": ["x"]}), shape(a={"enum": ["x", "y"]}), ""),
        (shape(), shape(a=shape("b", b=TEXT)), ""),
        (shape(a=shape(b=TEXT)), referring(shape(b=TEXT)), ""),
        (shape(a=TEXT), shape("a", a=TEXT), "parameter_required"),
        (shape(), shape("a", a=TEXT), "parameter_required"),
        (shape(), shape("a"), "parameter_required"),
        (shape(a=shape(b=TEXT)), shape(), "parameter_removed"),
        (shape(a=TEXT), shape(a=NUMBER), "type_changed"),
        (shape(a=NUMBER), shape(a=WHOLE), "type_changed"),
        (shape(a={}), shape(a=TEXT), "type_changed"),
        (shape(a=optional(TEXT)), shape(a=TEXT), "type_changed"),
        (shape(a={"items": TEXT}), shape(a={"items": NUMBER}), "type_changed"),
        (shape(a={"enum": ["x", "y"]}), shape(a={"const": "x"}), "values_removed"),
        (shape(a=TEXT), shape(a=TEXT | {"enum": ["x"]}), "values_removed"),
        (referring(shape(b=TEXT, c=ITSELF)), referring(shape("b", b=TEXT, c=ITSELF)), "parameter_required"),
    ],
)  # fmt: skip
def test_input_changes(before, after, expected):
    assert kinds([tool(schema=before)], [tool(schema=after)]) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (shape(a=NUMBER), shape("b", a=WHOLE, b=TEXT), ""),
        (shape(a=TEXT), shape(), "output_removed"),
        (shape("a", a=TEXT), shape(a=TEXT), "output_removed"),
        (shape(a=TEXT), shape(a=optional(TEXT)), "type_changed"),
    ],
)
def test_output_changes(before, after, expected):
    assert kinds([tool() | {"outputSchema": before}], [tool() | {"outputSchema": after}]) == expected


def test_tool_changes():
    assert kinds([tool("a_x")], [tool("a_y")]) == "tool_removed"
    assert kinds([tool("a_x")], [tool("a_x"), tool("a_y")]) == ""
    assert kinds([tool("a_x")], [tool("a_x", readOnlyHint=False)]) == "now_writes"


def test_a_gain_does_not_hide_a_loss():
    compared = with_baseline(judge(tool(description=""), resources=[{}] * 3), judge(tool()))["baseline"]
    assert (compared["delta"], compared["regressed"]) == (0, True)


def test_a_report_with_an_eleventh_check_is_no_change():
    report = judge(tool())
    old = {"totalScore": 45, "checks": [*report["checks"], {"id": "dense_series_caps", "score": 10}]}
    compared = with_baseline(report, old)["baseline"]
    assert (compared["delta"], compared["regressed"], compared["contractCompared"]) == (0, False, False)


def test_a_baseline_of_another_mode_is_refused():
    with pytest.raises(ScError, match="no check in common"):
        with_baseline(judge(tool()), {"totalScore": 0, "checks": [{"id": "web_https", "score": 0}]})
