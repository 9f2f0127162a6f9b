"""Linux's DesignWare PCIe driver on two modelled root ports, as Yitian 710 has them."""
import pytest
from pytest import approx

PORTS = {"dwc_rootport_50": 1, "dwc_rootport_58": 3}
# The driver turns the hardware's units of 16 bytes into bytes.
SENT, RECEIVED, UNIT = 0x20, 0x21, 16
MEMORY_WRITES = 0x700
RATES = {SENT: 10, RECEIVED: 40, MEMORY_WRITES: 7}


@pytest.fixture(scope="module")
def guest(boot):
    ports = "".join(f" -device pcie-root-port,chassis={slot},addr={slot:#x}" for slot in (10, 11))
    with boot("arm64", f"-M its=on -cpu neoverse-n1 -smp 1{ports}") as guest:
        guest.load("pcie", "dwc_pcie_pmu")
        for port, share in PORTS.items():
            guest.program(port, {event: rate * share for event, rate in RATES.items()})
        yield guest


def rate(result, event):
    """In a microsecond, on a port with one share of the traffic."""
    return 1000 * result.value(event) / result.value("duration_time") / sum(PORTS.values())


def test_two_time_based_events_take_turns(guest):
    """Linux 6.12 spells them with capitals, and later kernels do not."""
    sent, received = "tx_pcie_tlp_data_payload", "Rx_PCIe_TLP_Data_Payload"
    result = guest.count(f"-a -e duration_time,{sent},{received} -- sleep 0.2")
    assert result.count(sent)["coverage"] == approx(0.5, abs=0.05)
    assert rate(result, sent) == approx(UNIT * RATES[SENT], rel=0.01)
    assert rate(result, received) == approx(UNIT * RATES[RECEIVED], rel=0.01)


def test_a_lane_event_counts_beside_a_time_based_one(guest):
    lane = "dwc_rootport/tx_memory_write,lane=0/"
    result = guest.count(f"-a -e duration_time,tx_pcie_tlp_data_payload,{lane} -- sleep 0.2")
    assert [count["coverage"] for count in result.counts] == [1] * 3
    assert rate(result, lane) == approx(RATES[MEMORY_WRITES], rel=0.01)


def test_exact_gives_each_time_based_event_a_run(guest):
    events = "tx_pcie_tlp_data_payload,rx_pcie_tlp_data_payload"
    result = guest.count(f"-a --exact -e {events} -- sleep 0.1")
    assert [count["coverage"] for count in result.counts] == [1] * 2


def test_a_metric_of_both_directions(guest):
    formula = "rx_pcie_tlp_data_payload / tx_pcie_tlp_data_payload"
    result = guest.count(f"-a --metric 'inward={formula}' -- sleep 0.2")
    assert result.metric("inward") == approx(RATES[RECEIVED] / RATES[SENT], rel=0.01)
