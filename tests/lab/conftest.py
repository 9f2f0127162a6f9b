"""Fixtures of the lab's scenarios. scripts/lab builds the guests first."""
import contextlib

import pytest

pytest.register_assert_rewrite("guest")
from guest import Guest  # noqa: E402


@pytest.fixture(scope="session")
def boot(tmp_path_factory):
    """with boot(ARCH, QEMU_OPTIONS) as guest: ..."""
    @contextlib.contextmanager
    def running(arch, options):
        with contextlib.closing(Guest(tmp_path_factory.mktemp("share"), arch, options)) as guest:
            guest.wait_for_status()
            yield guest
    return running
