"""Hands a host pool's rows out to requests, in large extents, which the GPU reads fastest."""

import heapq


class Extents:
    def __init__(self, rows: int, extent_rows: int, max_requests: int) -> None:
        self.extent_rows = extent_rows
        self.rows = self._count_for(rows) * extent_rows
        # Both are heaps. Taking the lowest first keeps the rows in use close together.
        self._free_extents = list(range(0, self.rows, extent_rows))
        self._free_requests = list(range(max_requests))
        self._owned: dict[int, list[int]] = {}

    def admit(self, rows: int) -> int:
        """Returns the number of a new request with at least this many rows."""
        if not self._free_requests:
            raise MemoryError(f"all {len(self._owned)} requests of max_requests are in use")
        extents = self._take(self._count_for(rows))
        request = heapq.heappop(self._free_requests)
        self._owned[request] = extents
        return request

    def grow(self, request: int, rows: int) -> None:
        extents = self.first_rows(request)
        extents += self._take(self._count_for(rows) - len(extents))

    def release(self, request: int) -> None:
        for extent in self.first_rows(request):
            heapq.heappush(self._free_extents, extent)
        heapq.heappush(self._free_requests, request)
        del self._owned[request]

    def first_rows(self, request: int) -> list[int]:
        """Where each of the request's extents starts."""
        if request not in self._owned:
            raise ValueError(f"request: expected one that is admitted, got {request!r}")
        return self._owned[request]

    def _count_for(self, rows: int) -> int:
        return -(-rows // self.extent_rows)

    def _take(self, count: int) -> list[int]:
        if count > len(self._free_extents):
            raise MemoryError(
                f"the host pool is full: {count * self.extent_rows} more tokens are needed, and "
                f"{len(self._free_extents) * self.extent_rows} of its {self.rows} are free"
            )
        return [heapq.heappop(self._free_extents) for _ in range(count)]
