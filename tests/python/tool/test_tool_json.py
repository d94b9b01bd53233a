"""What scripts rely on in the tool's JSON: its keys, and their types."""

from tool_runner import FAILED, LISTED, SCALE, changed_types, types_in


def lost_keys(found):
    """A key that is never anything but null is lost too."""
    return [place for place in LISTED if not found.get(place, set()) - {"null"}]


def test_every_listed_key_is_there(tool, gpu):
    everything = {"source": "scale.cu", "entry": "scale<{N}>", "params": {"N": [1, "oops"]}}
    everything |= {"defines": "A=1", "options": "-lineinfo", "include_paths": "model"}
    everything |= {"headers": {"a.h": ""}}
    items = [{"op": "stage"}, everything, {"code": SCALE, "entry": "scale<2>"}]
    tool.json(f"prewarm {tool.write('all.json', {'kernels': items})}", FAILED, **gpu)
    tool.json("cache export bundle")
    tool.json("cache import bundle")
    tool.json("cache stats")
    tool.json("cache stats", JITNEY_CACHE_LAYERS="absent")
    tool.entries()[0].write_text("damaged")
    tool.json("cache ls")
    tool.json("cache verify", FAILED)
    tool.json("cache prune")
    tool.json("ops")
    tool.json("doctor", FAILED, JITNEY_RECORD="used.json", JITNEY_CACHE_LAYERS="absent", **gpu)
    tool.json("demo --model model --requests 1 --tokens 1", **gpu)
    tool.json("bench call_cost")
    tool.json("bench ladder_fit", **gpu)
    tool.json("buckets fit sizes.txt")
    tool.json("size --model model --gpu-memory 1G --context 1000")
    assert lost_keys(types_in(tool.reports)) == []


def test_the_listing_allows_a_new_key_and_nothing_else(tool):
    report = tool.json("buckets fit sizes.txt")

    def faults(changed):
        found = types_in([("buckets_fit", changed)])
        lost = [place for place in lost_keys(found) if place.startswith("buckets_fit")]
        return changed_types(found) + lost

    assert faults({**report, "new": [1]}) == []
    assert faults({**report, "steps": 5.0}) == ["buckets_fit.steps"]
    assert faults({**report, "buckets": ["3"]}) == ["buckets_fit.buckets[]"]
    del report["linear"]["padded_rows"]
    assert faults(report) == ["buckets_fit.linear.padded_rows"]
