import errno

import pytest

from tiltyard.core.errors import HostError, fault_of


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "disk"),
        (OSError(errno.EDQUOT, "Disk quota exceeded"), "disk"),
        (OSError(errno.EACCES, "Permission denied"), "platform"),
        (HostError("web: No space left on device"), "platform"),
    ],
)
def test_only_the_referees_own_lack_of_space_is_the_disks_fault(error, fault):
    assert fault_of(error) == fault_of(ExceptionGroup("", [error])) == fault
