"""Fixtures of the lab's scenarios. scripts/lab builds the guests first."""
import contextlib

import pytest

pytest.register_assert_rewrite("guest", "first_commands", "x86_sampling", "zen4")
from guest import Guest  # noqa: E402


@pytest.fixture(scope="session")
def boot(tmp_path_factory):
    """with boot(ARCH, QEMU_OPTIONS[, kernel="6.1"][, arguments=KERNEL_ARGUMENTS]) as guest: ..."""
    @contextlib.contextmanager
    def running(arch, options, **choices):
        share = tmp_path_factory.mktemp("share")
        with contextlib.closing(Guest(share, arch, options, **choices)) as guest:
            guest.wait_for_status()
            yield guest
    return running


@pytest.fixture(params=["root", "user"])
def anyone(request, guest):
    """The scenario's guest, once for root and once for an ordinary user."""
    with guest.acting_as(request.param):
        yield guest


@pytest.fixture
def user(guest):
    with guest.acting_as("user"):
        yield guest
