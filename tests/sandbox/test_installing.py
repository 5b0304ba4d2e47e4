import pytest

from tiltyard.core.errors import BadInput
from tiltyard.core.topology import Build, Image, Packages
from tiltyard.sandbox.runc.deployer import RuncDeployer

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_a_failed_install_shows_the_installers_own_reason():
    with pytest.raises(BadInput, match="(?s)installing systemd-sysv.*Conflicts: sysvinit-core.*Check the packages"):
        await RuncDeployer().build(Image(Packages(debian=("systemd-sysv", "sysvinit-core"))), lambda _: None)


async def test_packages_find_the_folder_in_which_java_links_its_manuals():
    """On packages that other tests need too, since Java itself is slow to install."""
    linking = Build(script="update-alternatives --install /usr/share/man/man1/java.1.gz java.1.gz /etc/passwd 1")
    image = Image(Packages(debian=("skopeo", "umoci")), (linking,))
    assert (await RuncDeployer().build(image, lambda _: None)).startswith("sha256:")
