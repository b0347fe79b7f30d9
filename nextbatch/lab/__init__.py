"""The lab's side of a campaign: its files, the ledger, issued batches and run sheets."""

from nextbatch.lab.alchemist import from_alchemist
from nextbatch.lab.amend import correct, fail, include, veto, withdraw
from nextbatch.lab.batches import Batch, read_batches, run_ids, write_batch
from nextbatch.lab.draft import draft_params
from nextbatch.lab.folder import Folder
from nextbatch.lab.frames import as_recipes, as_table, read_recipes, read_table
from nextbatch.lab.intake import add
from nextbatch.lab.ledger import Receipt
from nextbatch.lab.reference import reference_file, related_rows, resolve
from nextbatch.lab.report import ChangedError
from nextbatch.lab.sheets import write_sheets
from nextbatch.lab.state import State, read_state

__all__ = [
    "Batch",
    "ChangedError",
    "Folder",
    "Receipt",
    "State",
    "add",
    "as_recipes",
    "as_table",
    "correct",
    "draft_params",
    "fail",
    "from_alchemist",
    "include",
    "read_batches",
    "read_recipes",
    "read_state",
    "read_table",
    "reference_file",
    "related_rows",
    "resolve",
    "run_ids",
    "veto",
    "withdraw",
    "write_batch",
    "write_sheets",
]
