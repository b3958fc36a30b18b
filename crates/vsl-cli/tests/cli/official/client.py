"""Makes each call on stdin through the official client, to the server that the arguments start."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def main() -> None:
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:])
    async with Client(server) as client:
        while line := await asyncio.to_thread(sys.stdin.readline):
            result = await client.call_tool(**json.loads(line))
            print(result.model_dump_json(by_alias=True, exclude_none=True), flush=True)


asyncio.run(main())
