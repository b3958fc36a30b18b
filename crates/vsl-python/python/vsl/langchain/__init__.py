"""Governs the agents of LangChain's `create_agent`. It needs `langchain`."""

from ._gates import LangChainAdapter
from ._middleware import VSLToolMiddleware

__all__ = ["LangChainAdapter", "VSLToolMiddleware"]
