"""Run marketsim from a checkout on a machine that has only Python. The first call installs it.

python3 bootstrap.py run electricity     any `marketsim` command
python3 bootstrap.py test                the tests, with any of pytest's options
python3 bootstrap.py tool ruff check     a development tool
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
PROGRAMS = HOME / ("Scripts" if os.name == "nt" else "bin")


def install(extras: str) -> None:
    """Install into `.venv`, unless that was done for this `pyproject.toml`."""
    wanted = (ROOT / "pyproject.toml").read_bytes() + extras.encode()
    done = HOME / f"installed-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if done.exists():
        return
    print(f"Installing marketsim{extras} into {HOME}, once.", file=sys.stderr)
    if not PROGRAMS.exists():
        venv.create(HOME, with_pip=True)
    pip = [PROGRAMS / "python", "-m", "pip", "--disable-pip-version-check"]
    if subprocess.call([*pip, "install", "--quiet", "--editable", f"{ROOT}{extras}"]):
        sys.exit("The installation failed, for the reason above.")
    done.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 14):  # noqa: UP036 - this file may be started by any Python
        sys.exit("marketsim needs Python 3.14 or newer.")
    verb, rest = arguments[:1], arguments[1:]
    install("[test,lint]" if verb in (["test"], ["tool"]) else "")
    if verb == ["test"]:
        workers = ["-n", "auto", "--dist", "loadfile"]
        return subprocess.call([PROGRAMS / "pytest", "-q", *workers, *rest], cwd=ROOT)
    program, *options = rest if verb == ["tool"] else ["marketsim", *arguments]
    return subprocess.call([PROGRAMS / program, *options])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
