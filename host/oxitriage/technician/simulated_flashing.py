"""The simulated board's flash, behind the calls that `firmware_files` makes of mpremote."""

from types import SimpleNamespace

from oxitriage_sim.flash import Flash


class SimulatedFiles:
    def __init__(self, flash: Flash) -> None:
        self._files = flash.files

    def fs_exists(self, path: str) -> bool:
        return path in self._files

    def fs_mkdir(self, path: str) -> None:
        """Its folders are only prefixes of names."""

    def fs_listdir(self, folder: str) -> list[SimpleNamespace]:
        paths = (path.rpartition("/") for path in self._files)
        return [SimpleNamespace(name=name) for parent, _, name in paths if parent == folder]

    def fs_rmfile(self, path: str) -> None:
        del self._files[path]

    def fs_writefile(self, path: str, content: bytes) -> None:
        self._files[path] = content

    def fs_readfile(self, path: str) -> bytes:
        return self._files[path]

    def rename(self, old: str, new: str) -> None:
        self._files[new] = self._files.pop(old)
