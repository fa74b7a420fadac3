"""What the clients raise."""


class MienError(Exception):
    """The base of the SDK's errors."""


class UnreachableError(MienError):
    """No answer came, even after retries. A write may or may not have been stored."""


class ApiError(MienError):
    """Mien answered with an error. `detail` names the cause and the remedy."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail)
        self.status = status
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.detail} (HTTP {self.status})"
