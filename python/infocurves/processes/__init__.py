"""Data-generating processes: frozen, hashable, validated values."""

from infocurves.processes.base import Process
from infocurves.processes.batch import Batch
from infocurves.processes.dirichlet_network import DirichletNetwork
from infocurves.processes.relu_network import ReluNetwork

#: The processes that the command line knows, by the name it knows them by.
KINDS: dict[str, type[Process]] = {
    process.kind: process for process in (ReluNetwork, DirichletNetwork)
}

__all__ = ["KINDS", "Batch", "DirichletNetwork", "Process", "ReluNetwork"]
