"""Stage 2: the table gains its features and computed outcomes."""

from nextbatch.spec.recipes import computed
from nextbatch.tasks.frames import write_csv
from nextbatch.tasks.stored import Stored


def encode(stored: Stored) -> None:
    write_csv(stored.table.join(computed(stored.spec, stored.table)), stored.folder.features)
