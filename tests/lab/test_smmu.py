"""Linux's SMMUv3 PMCG driver on two counter groups in memory: see modules/smmu.c."""
import pytest
from pytest import approx

SEPARATE_FILTERS, GLOBAL_FILTER = "smmuv3_pmcg_60000", "smmuv3_pmcg_60010"
EVENTS = ["CYCLES", "TRANSACTION", "TLB_MISS", "CONFIG_CACHE_MISS", "TRANS_TABLE_WALK_ACCESS",
          "CONFIG_STRUCT_ACCESS", "PCIE_ATS_TRANS_RQ", "PCIE_ATS_TRANS_PASSED"]
CLOCK = {SEPARATE_FILTERS: 800, GLOBAL_FILTER: 600}
# How busy each stream is. Event N occurs (10 - N) times as often.
STREAMS = {SEPARATE_FILTERS: {0x40: 1, 0x42: 2, 0x43: 4, 0x100: 8},
           GLOBAL_FILTER: {0x10: 3, 0x20: 7, 0x30: 15}}
MICROSECONDS = 500_000
WORKLOAD = f"usleep {MICROSECONDS}"
# The counters advance in steps, and the workload takes a moment to start.
TOLERANCE = 0.02


def expected(pmu, event, streams=None):
    if event == "CYCLES":
        return CLOCK[pmu] * MICROSECONDS
    load = sum(STREAMS[pmu][stream] for stream in streams or STREAMS[pmu])
    return load * (10 - EVENTS.index(event)) * MICROSECONDS


def near(value):
    return approx(value, rel=TOLERANCE)


@pytest.fixture(scope="module")
def guest(boot):
    with boot("arm64", "-cpu neoverse-n1 -smp 2") as guest:
        guest.load("smmu", "arm_smmuv3_pmu")
        for pmu, streams in STREAMS.items():
            rates = {stream << 16 | code: load * (10 - code)
                     for stream, load in streams.items() for code in range(1, len(EVENTS))}
            guest.program(pmu, {0: CLOCK[pmu], **rates})
        yield guest


ALL_EVENTS = ",".join(f"smmuv3_pmcg.{event}" for event in EVENTS)


def test_the_eight_events_are_summed(guest):
    result = guest.count(f"-a -e {ALL_EVENTS} -- {WORKLOAD}")
    for event in EVENTS:
        total = sum(expected(pmu, event) for pmu in STREAMS)
        assert result.value(f"smmuv3_pmcg.{event}", pmu=None, coverage=1) == near(total)


def test_the_eight_events_for_each_instance(guest):
    result = guest.count(f"-a --no-merge -e {ALL_EVENTS} -- {WORKLOAD}")
    for pmu in STREAMS:
        for event in EVENTS:
            assert result.value(f"smmuv3_pmcg.{event}", pmu=pmu) == near(expected(pmu, event))


def filtered(pmu, streams):
    return f"{pmu}/tlb_miss,filter_stream_id={streams}/"


def test_a_stream_filter_changes_the_count(guest):
    filters = {"0x42": [0x42], "0x100": [0x100], "0x42-0x43": [0x42, 0x43],
               "0x40-0x47": [0x40, 0x42, 0x43]}
    events = " ".join(f"-e {filtered(SEPARATE_FILTERS, text)}" for text in [*filters, "0x41"])
    result = guest.count(f"-a {events} -- {WORKLOAD}")
    for text, streams in filters.items():
        value = result.value(filtered(SEPARATE_FILTERS, text), coverage=1)
        assert value == near(expected(SEPARATE_FILTERS, "TLB_MISS", streams))
    assert result.value(filtered(SEPARATE_FILTERS, "0x41")) == 0


def test_two_filters_take_turns_on_a_global_filter(guest):
    streams = [0x10, 0x20]
    events = " ".join(f"-e {filtered(GLOBAL_FILTER, stream)}" for stream in streams)
    result = guest.count(f"-a {events} -- {WORKLOAD}")
    for stream in streams:
        count = result.count(filtered(GLOBAL_FILTER, stream))
        assert count["coverage"] == approx(0.5, abs=0.05)
        assert count["value"] == near(expected(GLOBAL_FILTER, "TLB_MISS", [stream]))


def test_two_filters_in_one_group_are_explained(guest):
    group = ",".join(filtered(GLOBAL_FILTER, stream) for stream in (0x10, 0x20))
    output = guest.run(f"pmuscope stat -a -e '{{{group}}}' -- true", succeeds=False)
    assert "filter" in output.stderr.replace("filter_stream_id", "")


def test_perf_agrees_once_told_to_enable_the_filter(guest):
    plain = filtered(SEPARATE_FILTERS, "0x42")
    enabled = filtered(SEPARATE_FILTERS, "0x42,filter_enable=1")
    counts, _ = guest.perf_stat(f"-a -e {plain} -e {enabled} {WORKLOAD}")
    assert counts[enabled] == near(expected(SEPARATE_FILTERS, "TLB_MISS", [0x42]))
    assert counts[plain] == near(expected(SEPARATE_FILTERS, "TLB_MISS"))
