"""What a finished run asked for, read back from its store."""

import tomllib
from dataclasses import dataclass
from typing import Any, Self

from bakeoff.errors import InputError
from bakeoff.models.refs import Loaded, load_ref
from bakeoff.notes import shell_word
from bakeoff.options import Options
from bakeoff.plan.saved import PLAN_FILE, saved_plan
from bakeoff.protocol.finished import Finished


@dataclass(frozen=True, eq=False)
class Asked:
    """The plan of this very result, with full paths. It needs none of the Python objects that the run was given."""

    run: Finished
    options: Options
    python_objects: tuple[str, ...]

    @classmethod
    def of(cls, run: Finished) -> Self:
        assert run.folder is not None
        saved = saved_plan(tomllib.loads(run.store.plan(run.plan_id).toml), run.folder, guess_again=False)
        return cls(run, Options.of(saved.values), saved.python_objects)

    @property
    def rerun(self) -> str:
        assert self.run.folder is not None
        return f"Run the latest plan first: bakeoff run {shell_word(self.run.folder / PLAN_FILE)}"

    def fixed(self, model: str) -> dict[str, Any]:
        """What --param set for it."""
        prefix = f"{model}."
        return {key.removeprefix(prefix): value for key, value in self.options.param.items() if key.startswith(prefix)}

    def ref(self, model: str) -> str:
        return dict(entry.partition("=")[::2] for entry in self.options.models)[model]

    def load(self, model: str) -> Loaded:
        """Imports the user's code, and refuses it unless it is the code that ran."""
        loaded, ran = load_ref(self.ref(model)), self.run.record["environment"]["code"].get(model)
        if ran and ran["hash"] != loaded.code.digest:
            raise InputError(f"The code of {model!r} has changed since this result was made.", self.rerun)
        return loaded
