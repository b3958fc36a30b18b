"""Gates: the contract for adapters, a plain adapter, and the suite that checks one."""

from .protocol import CompiledGate, VSLAdapter
from .reference_adapter import PlainPythonReferenceAdapter
from .suite import run_conformance_suite

__all__ = ["CompiledGate", "PlainPythonReferenceAdapter", "VSLAdapter", "run_conformance_suite"]
