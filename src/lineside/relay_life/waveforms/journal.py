"""What an interrupted run had measured, kept beside the table until that is written."""

import base64
import hashlib
import json
from array import array
from contextlib import suppress
from pathlib import Path

from lineside import __version__
from lineside.asset import Case
from lineside.relay_life.waveforms.source import Measured


class Journal:
    """A line of JSON for each finished file. A file or option that has changed is not recalled."""

    def __init__(self, table: Path) -> None:
        self.path = table.with_name(f".{table.name}.resume")
        self._done: dict[str, Measured] = {}
        with suppress(FileNotFoundError), self.path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError, KeyError):  # a line that was cut short
                    key, fields = json.loads(line)
                    fields["numbers"] = array("d", base64.b64decode(fields["numbers"]))
                    self._done[key] = Measured(**fields)

    def recall(self, case: Case) -> Measured | None:
        """What was measured of this input, if it is unchanged."""
        return self._done.get(_key(case)) if self._done else None

    def keep(self, case: Case, measured: Measured) -> None:
        """Note a finished input. One that could not be read is tried again next time."""
        if (key := _key(case)) and all(status != "cannot_assess" for status, _ in measured.kinds):
            fields = vars(measured) | {"numbers": base64.b64encode(measured.numbers).decode()}
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps([key, fields]))


def _key(case: Case) -> str:
    if not isinstance(case.data, Path) or not case.data.is_file():
        return ""
    state = case.data.stat()
    facts = (case.data.resolve(), state.st_size, state.st_mtime_ns, case.simulated, case.options)
    return hashlib.sha256(ascii((__version__, facts)).encode()).hexdigest()
