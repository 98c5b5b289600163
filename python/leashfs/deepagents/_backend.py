"""A leashfs backend as a plain `BackendProtocol`."""

import base64
import posixpath
from functools import lru_cache

from deepagents.backends import FilesystemBackend
from deepagents.backends.protocol import (
    BackendProtocol,
    DeleteResult,
    EditResult,
    FileDownloadResponse,
    FileInfo,
    FileUploadResponse,
    GlobResult,
    GrepMatch,
    GrepResult,
    LsResult,
    ReadResult,
    WriteResult,
)
from deepagents.backends.utils import _get_backend_read_file_type, compile_grep_include_glob, slice_read_response

from leashfs.backends import Backend, handle_of
from leashfs.errors import ConfigError, LeashError
from leashfs.types import Entry

# Our own texts for these hint at other names or quote the file, which their `permissions=` may deny.
_WITHOUT_HINTS = {
    "not_found": "no such file or directory",
    "no_match": "the text to replace is not in the file",
    "ambiguous_match": "the text to replace is in the file more than once; add context, or set replace_all",
}
_TRANSFER_ERRORS = {
    "not_found": "file_not_found",
    "denied": "permission_denied",
    "approval_required": "permission_denied",
    "is_a_directory": "is_directory",
    "not_a_directory": "invalid_path",
    "invalid_path": "invalid_path",
    "link": "invalid_path",
}


class LeashBackend(FilesystemBackend):
    """A leashfs backend for Deep Agents' own `create_deep_agent`, or as a route of its `CompositeBackend`.

    It is a `FilesystemBackend` because only then does Deep Agents judge the target of a link. It has no
    folder of its own, and inherits no operation.
    """

    def __init__(self, backend: Backend) -> None:
        if handle_of(backend).can_pause():
            raise ConfigError(
                "a plain backend can't pause for an `interrupt` rule, a scope or a command; "
                "use `leashfs.deepagents.create_deep_agent`"
            )
        self.backend = backend

    def _real_path(self, key: str) -> str:
        try:
            return self.backend.resolve(key)
        except LeashError as error:
            raise ValueError(_told(error)) from error

    def ls(self, path: str) -> LsResult:
        try:
            listed = self.backend.ls(path)
        except LeashError as error:
            return LsResult(error=_told(error))
        gaps = "some entries could not be read" if listed["gaps"] else None
        return LsResult(entries=[self._described(entry) for entry in listed["items"]], error=gaps)

    def _described(self, entry: Entry) -> FileInfo:
        if entry["kind"] == "directory" or (entry["kind"] == "link" and self._is_directory(entry["path"])):
            return {"path": entry["path"] + "/", "is_dir": True}
        if "size" not in entry:
            return {"path": entry["path"], "is_dir": False}
        return {"path": entry["path"], "is_dir": False, "size": entry["size"], "modified_at": entry.get("modified", "")}

    def _is_directory(self, path: str) -> bool:
        try:
            self.backend.read(path, limit=1)
        except LeashError as error:
            return error.kind == "is_a_directory"
        return False

    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> ReadResult:
        try:
            content = self.backend.read_bytes(file_path)
            if not _is_text(posixpath.splitext(file_path)[1]):
                return ReadResult(file_data={"content": base64.b64encode(content).decode(), "encoding": "base64"})
            return _window(content.decode().removeprefix("\ufeff"), max(offset, 0), limit)
        except LeashError as error:
            return ReadResult(error=_told(error))
        except UnicodeDecodeError:
            return ReadResult(error=f"{file_path}: is not UTF-8 text")

    def write(self, file_path: str, content: str) -> WriteResult:
        try:
            return WriteResult(path=self.backend.write(file_path, content)["path"])
        except LeashError as error:
            return WriteResult(error=_told(error))

    def edit(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> EditResult:
        try:
            edited = self.backend.edit(file_path, old_string, new_string, replace_all=replace_all)
        except LeashError as error:
            return EditResult(error=_told(error))
        return EditResult(path=edited["path"], occurrences=edited["replacements"])

    def delete(self, file_path: str) -> DeleteResult:
        try:
            return DeleteResult(path=self.backend.delete(file_path)["path"])
        except LeashError as error:
            return DeleteResult(error=_told(error))

    def glob(self, pattern: str, path: str | None = None) -> GlobResult:
        try:
            found = self.backend.glob(pattern, path or "/", include_ignored=True)
            # By their contract, and not by ours, a wildcard passes over dot names.
            selects, root = compile_grep_include_glob(pattern), posixpath.join("/", path or "/")
        except LeashError as error:
            return GlobResult(error=_told(error))
        except ValueError as error:
            return GlobResult(error=str(error))
        return GlobResult(
            matches=[{"path": it, "is_dir": False} for it in found["items"] if selects(posixpath.relpath(it, root))],
            truncated=found["timed_out"] or bool(found["gaps"]),
            truncation_reason="budget" if found["timed_out"] else "unreadable" if found["gaps"] else None,
        )

    def grep(  # type: ignore[override]  # `context_lines` is no part of the protocol.
        self,
        pattern: str,
        path: str | None = None,
        glob: str | None = None,
        *,
        max_count: int | None = None,
        ignore_case: bool = False,
    ) -> GrepResult:
        try:
            found = self.backend.grep(
                pattern, path or "/", glob=glob, output_mode="content", max_count=max_count, ignore_case=ignore_case
            )
        except LeashError as error:
            return GrepResult(error=_told(error))
        matches = [
            GrepMatch(path=file["path"], line=line["number"], text=line["text"])
            for file in found["items"]
            for line in file["lines"]
        ]
        return GrepResult(matches=matches, truncated=found["truncated"] or found["timed_out"] or bool(found["gaps"]))

    agrep = BackendProtocol.agrep  # type: ignore[assignment]

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, content) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, content: bytes) -> FileUploadResponse:
        try:
            self.backend.write(path, content)
        except LeashError as error:
            return FileUploadResponse(path, error=_TRANSFER_ERRORS.get(error.kind, str(error)))
        return FileUploadResponse(path)

    def _download(self, path: str) -> FileDownloadResponse:
        try:
            return FileDownloadResponse(path, self.backend.read_bytes(path))
        except LeashError as error:
            return FileDownloadResponse(path, error=_TRANSFER_ERRORS.get(error.kind, str(error)))


def _window(text: str, offset: int, limit: int) -> ReadResult:
    """Some lines of a text. Deep Agents' own slicer also ends one at a form feed or a lone CR, and grep does not."""
    if limit <= 0 or not text or text.isspace():
        return slice_read_response({"content": text, "encoding": "utf-8"}, offset, limit)
    total = text.count("\n") + (text[-1] != "\n")
    if offset >= total:
        return ReadResult(error=f"Line offset {offset} exceeds file length ({total} lines)")
    end = min(offset + limit, total)
    if end - offset < total:
        lines = text.split("\n", end)
        text = "\n".join(lines[offset:end]) + ("\n" if len(lines) > end else "")
    return ReadResult(
        file_data={"content": text.replace("\r\n", "\n") if "\r" in text else text, "encoding": "utf-8"},
        total_lines=total,
        start_line=offset + 1,
        end_line=end,
        next_offset=end if end < total else None,
    )


@lru_cache
def _is_text(suffix: str) -> bool:
    return _get_backend_read_file_type(f"file{suffix}") == "text"


def _told(error: LeashError) -> str:
    """With its kind, because Deep Agents looks for `not_a_directory` in the text."""
    text = f"{error.path}: {_WITHOUT_HINTS[error.kind]}" if error.kind in _WITHOUT_HINTS else error
    return f"{text} ({error.kind})"
