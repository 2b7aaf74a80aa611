"""The calls of RegistryService."""

from collections.abc import Iterator
from typing import TypeVar

from google.protobuf.message import Message

from metagate._connection import Connection, Response
from metagate.v1 import registry_service_pb2 as pb
from metagate.v1.version_pb2 import Version

Page = TypeVar("Page", pb.ListModelsResponse, pb.ListVersionsResponse, pb.ListChangesResponse)

_TIMEOUT = 60  # seconds


class Registry:
    """Lists and manages versions, aliases, halts and training jobs. It returns the API's own messages."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def models(self) -> list[pb.Model]:
        """Lists models by name."""
        return [model for page in self._pages(pb.ListModelsRequest(), pb.ListModelsResponse) for model in page.models]

    def versions(self, model: str) -> list[Version]:
        """Lists a model's versions, newest first."""
        pages = self._pages(pb.ListVersionsRequest(model=model), pb.ListVersionsResponse)
        return [version for page in pages for version in page.versions]

    def describe(self, model: str, version: int | str = "production", *, report: bool = False) -> pb.GetVersionResponse:
        """Describes a version, and with `report` gives its spec and report too."""
        request = pb.GetVersionRequest(model=model, version=str(version), include_report=report)
        return self._call(request, pb.GetVersionResponse)

    def history(self, model: str) -> list[pb.Change]:
        """Lists who changed what in a model, newest first."""
        pages = self._pages(pb.ListChangesRequest(model=model), pb.ListChangesResponse)
        return [change for page in pages for change in page.changes]

    def promote(self, model: str, version: int | str, alias: str = "production") -> pb.Alias:
        """Points an alias at a version and pins it, so that training leaves it alone."""
        return self._call(pb.PromoteRequest(model=model, version=str(version), alias=alias), pb.PromoteResponse).alias

    def rollback(self, model: str, alias: str = "production", *, from_version: int = 0) -> pb.Alias:
        """Points an alias at the version that it named before, and pins it.

        Given `from_version`, it fails unless the alias names that one, so that a retry goes no further back.
        """
        request = pb.RollbackRequest(model=model, alias=alias, from_version=from_version)
        return self._call(request, pb.RollbackResponse).alias

    def unpin(self, model: str, alias: str = "production") -> pb.Alias:
        """Lets training move an alias again."""
        return self._call(pb.UnpinRequest(model=model, alias=alias), pb.UnpinResponse).alias

    def delete_alias(self, model: str, alias: str) -> None:
        """Removes an alias."""
        self._call(pb.DeleteAliasRequest(model=model, alias=alias), pb.DeleteAliasResponse)

    def delete_version(self, model: str, version: int) -> None:
        """Deletes a version that no alias names."""
        self._call(pb.DeleteVersionRequest(model=model, version=version), pb.DeleteVersionResponse)

    def prune(self, model: str, keep: int) -> list[int]:
        """Deletes old versions that no alias names or would roll back to, and returns their numbers."""
        return list(self._call(pb.PruneRequest(model=model, keep=keep), pb.PruneResponse).deleted)

    def halt(self, model: str, *symbols: str, reason: str = "") -> pb.HaltResponse:
        """Refuses every order that adds risk, for a model or some symbols. Other servers know once it is `durable`."""
        return self._call(pb.HaltRequest(model=model, symbols=symbols, reason=reason), pb.HaltResponse)

    def resume(self, model: str, *symbols: str, reason: str = "", all: bool = False) -> pb.ResumeResponse:
        """Lifts the halts of some symbols, that of the model as a whole, or `all`, and says which there were."""
        return self._call(pb.ResumeRequest(model=model, symbols=symbols, reason=reason, all=all), pb.ResumeResponse)

    def jobs(self, model: str = "") -> list[pb.Job]:
        """Lists the server's waiting, running and recent training jobs, newest first."""
        return list(self._call(pb.ListJobsRequest(model=model), pb.ListJobsResponse).jobs)

    def cancel_job(self, job: str) -> pb.Job:
        """Cancels a waiting or running training job."""
        return self._call(pb.CancelJobRequest(id=job), pb.CancelJobResponse).job

    def _call(self, request: Message, response: type[Response]) -> Response:
        return self._connection.call(request, response, _TIMEOUT)

    def _pages(
        self, request: pb.ListModelsRequest | pb.ListVersionsRequest | pb.ListChangesRequest, response: type[Page]
    ) -> Iterator[Page]:
        while True:
            yield (page := self._call(request, response))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token
