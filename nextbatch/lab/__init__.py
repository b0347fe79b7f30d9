"""The lab's side of a campaign: its files, the ledger, issued batches and run sheets."""

from nextbatch.lab.batches import Batch, read_batches, run_ids, write_batch
from nextbatch.lab.folder import Folder
from nextbatch.lab.frames import as_recipes, as_table, read_recipes, read_table
from nextbatch.lab.ledger import Receipt
from nextbatch.lab.reference import reference_file, related_rows, resolve
