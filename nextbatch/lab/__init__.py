"""The lab's files, the ledger and the run sheets."""
