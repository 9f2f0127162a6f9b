"""Linux's AMD and IBS drivers on a modelled Zen 4."""
import pytest

from x86_machines import boot_x86
from zen4 import RATES, Zen4Checks


@pytest.fixture(scope="module")
def guest(boot):
    with boot_x86(boot, "zen4", {"cpu": RATES}) as guest:
        yield guest


class TestFirstCommands(Zen4Checks):
    pass
