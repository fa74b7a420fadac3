"""The one error that a caller is shown."""

from http import HTTPStatus

from mien.models import ProblemDetails

_LONGEST_DETAIL = 2000


class Problem(Exception):
    """A refusal. Its `detail` names the field and the remedy."""

    def __init__(self, status: int, detail: str, *, retry_after: int | None = None) -> None:
        # A detail may quote the caller's own text, which can be long or not encodable.
        self.detail = detail[:_LONGEST_DETAIL].encode(errors="backslashreplace").decode()
        self.status = status
        self.retry_after = retry_after
        super().__init__(self.detail)

    @property
    def details(self) -> ProblemDetails:
        title = HTTPStatus(self.status).phrase
        return ProblemDetails(title=title, status=self.status, detail=self.detail)
