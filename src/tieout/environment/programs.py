"""Programs from conda-forge, installed into the user's cache on request and without root."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from tieout.errors import UnavailableError, needs_extra


def cache_folder() -> Path:
    """Where tieout keeps what it can fetch or compile again. TIEOUT_CACHE overrides it."""
    if chosen := os.environ.get("TIEOUT_CACHE"):
        return Path(chosen)
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"
    return Path(os.environ.get(variable) or Path("~/.cache").expanduser(), "tieout")


def installed(package: str, version: str) -> Path | None:
    """The folder of a package's programs, if `install` has finished with it."""
    marker = _marker(package, version)
    try:
        prefix = marker.with_name(marker.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    programs = prefix / "Library/bin" if (prefix / "Library/bin").is_dir() else prefix / "bin"
    return programs if programs.is_dir() else None


def install(package: str, version: str) -> Path:
    """Install a package unless it is there already, and return the folder of its programs.

    A conda package cannot be moved once installed. So each attempt has a folder of its own, and a marker
    file names the first to finish: processes may race, and an interrupted attempt is never used.
    """
    if found := installed(package, version):
        return found
    marker = _marker(package, version)
    try:
        marker.parent.mkdir(parents=True, exist_ok=True)
        prefix = Path(tempfile.mkdtemp(prefix=f"{package}-{version}-", dir=marker.parent))
        try:
            _fetch(f"{package}={version}", prefix)
            _publish(prefix, marker, stale=marker.exists() and not installed(package, version))
        finally:
            if prefix not in (installed(package, version) or marker).parents:
                shutil.rmtree(prefix, ignore_errors=True)
    except OSError as error:
        raise UnavailableError(f"{package} {version} could not be installed: {error}") from error
    if found := installed(package, version):
        return found
    raise UnavailableError(f"{package} {version} holds no programs")


def _marker(package: str, version: str) -> Path:
    return cache_folder().absolute() / "programs" / f"{package}-{version}.installed"


def _publish(prefix: Path, marker: Path, *, stale: bool) -> None:
    name = prefix / marker.name
    name.write_text(prefix.name, encoding="utf-8")
    if stale:
        marker.unlink(missing_ok=True)
    try:
        os.link(name, marker)
    except FileExistsError:
        return


def _fetch(spec: str, prefix: Path) -> None:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    with needs_extra("programs"):
        import rattler

    async def solve_and_install() -> None:
        channel = os.environ.get("TIEOUT_CONDA_CHANNEL", "conda-forge")
        records = await rattler.solve([channel], [spec], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    try:
        with ThreadPoolExecutor(1) as pool:  # The caller's thread may be running an event loop already.
            pool.submit(asyncio.run, solve_and_install()).result()
    except Exception as error:  # rattler's errors have no common base.
        raise UnavailableError(f"{spec} could not be installed from conda-forge: {error}") from error
