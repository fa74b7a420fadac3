"""The exceptions that the clients raise."""


class MienError(Exception):
    """The base class of the SDK's errors. It is also raised for a bad URL or a missing key."""


class UnreachableError(MienError):
    """The server did not answer, even after retries. A write may or may not have been stored."""


class ApiError(MienError):
    """The server answered with an error.

    `status` is the HTTP status, and `detail` names the cause and the remedy.
    """

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail)
        self.status = status
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.detail} (HTTP {self.status})"
