"""The most that one answer may hold, so that an endless one cannot fill the memory."""

from collections.abc import AsyncIterable

from regress.records.errors import CrashError

MAX_REPLY_BYTES = 16_000_000


class TooLargeError(CrashError):
    def __init__(self) -> None:
        super().__init__(
            f"the answer is larger than {MAX_REPLY_BYTES / 1e6:g} MB",
            "Look for output that never ends, or return less.",
        )


async def read_limited(chunks: AsyncIterable[bytes]) -> bytes:
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            # The error's traceback keeps this frame alive.
            content.clear()
            raise TooLargeError
    return bytes(content)
