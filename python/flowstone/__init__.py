"""Runs Flowstone from Python, in the way that `dbt.cli.main` runs dbt."""

from flowstone.records import Record, Results
from flowstone.runner import FlowstoneError, dbtRunner, dbtRunnerResult

__all__ = ["FlowstoneError", "Record", "Results", "dbtRunner", "dbtRunnerResult"]
