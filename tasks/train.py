"""Stage 3: the Gaussian process, once there are results enough."""

from nextbatch import model
from nextbatch.tasks.frames import read_csv
from nextbatch.tasks.stored import Stored


def train(stored: Stored) -> None:
    spec, features = stored.spec, read_csv(stored.spec, stored.folder.features)
    text = model.fit(spec, features).to_json() if model.can_fit(spec, features) else "null"
    stored.folder.model.write_bytes(f"{text}\n".encode())
