"""Install Sikia if necessary, and open the app. Accepts the options of `sikia serve`."""

import contextlib
import sys
from pathlib import Path

from bootstrap import PYTHON, ROOT, install_project, run_or_exit

install_project("evaluate,piper")
with contextlib.suppress(KeyboardInterrupt):
    run_or_exit(PYTHON, ROOT / "app.py", "--open", *sys.argv[1:], working_directory=Path.cwd())
